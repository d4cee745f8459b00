/* Whether the first row of a table of ids may be a header whose names mean nothing to us. */
#ifndef QUERN_IMPORT_TEXT_FIRST_ROW_H
#define QUERN_IMPORT_TEXT_FIRST_ROW_H

#include "import/text/sample.h"

/* `columns` are those of the users and the items. */
bool quern_first_row_stands_out(const struct quern_text_sample *sample, const size_t columns[2]);

#endif
