/* Ratings in an Arrow table, as one more layout of the importer. Its parsers take slices in place
 * of pieces of text. */
#ifndef QUERN_IMPORT_ARROW_LAYOUT_H
#define QUERN_IMPORT_ARROW_LAYOUT_H

#include "import/text/layout.h"

/* Completes the plan from the names and first rows of `table`, which must outlive it. */
quern_status quern_arrow_settle(struct quern_plan *plan, struct quern_arrow_table *table,
                                quern_error *err);

/* The `parse` of the layout. */
quern_status quern_arrow_parse(struct quern_parser *parser, quern_error *err);

#endif
