/* The quick path through delimited rows. It takes only what the general path would read the same
 * way, and leaves to that path any row that it has the least doubt about. */
#ifndef QUERN_IMPORT_TEXT_QUICK_H
#define QUERN_IMPORT_TEXT_QUICK_H

#include "import/text/parser.h"

/* Adds rows until the batch is full, the piece ends or a row is not plain. An `item` that is not
 * NULL stands in for a column. */
void quern_parse_quickly(struct quern_parser *parser, const quern_id *item);

/* The first quote in `lines` that may leave a cell open at the end of its line, or NULL. */
const char *quern_find_doubtful_quote(const struct quern_dialect *dialect, struct quern_span lines);

#endif
