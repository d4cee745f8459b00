/* Settling which column is what, and how values and times are written. */
#ifndef QUERN_IMPORT_TEXT_COLUMNS_H
#define QUERN_IMPORT_TEXT_COLUMNS_H

#include "import/text/sample.h"

/* Gives the roles their columns, by the options, the plan's names or the look of `sample`. */
quern_status quern_find_columns(struct quern_plan *plan, const struct quern_text_sample *sample,
                                quern_error *err);

/* What a refusal should add if the table looks like another layout, or else "". In hints.c. */
const char *quern_layout_hint(const struct quern_plan *plan,
                              const struct quern_text_sample *sample);

/* Once the roles have columns: settles the decimal mark and the style of times, drops times that
 * nobody asked for if they cannot be read, and adds the roles to the summary. In styles.c. */
quern_status quern_settle_styles(struct quern_plan *plan, const struct quern_text_sample *sample,
                                 quern_error *err);

/* Settles the decimal mark alone, from the columns `first` to `last`. */
void quern_settle_decimal(struct quern_plan *plan, const struct quern_text_sample *sample,
                          size_t first, size_t last);

#endif
