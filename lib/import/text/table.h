/* Finding the table in delimited text: its separator, its header and its first row. */
#ifndef QUERN_IMPORT_TEXT_TABLE_H
#define QUERN_IMPORT_TEXT_TABLE_H

#include "import/text/sample.h"

/* Sets the plan's dialect, width and names, or else `empty`, and moves `head` to the first row.
 * `sample` receives the first rows of data. `header` stands in for the option. */
quern_status quern_find_table(struct quern_plan *plan, quern_header_rule header,
                              struct quern_span *head, struct quern_text_sample *sample,
                              quern_error *err);

#endif
