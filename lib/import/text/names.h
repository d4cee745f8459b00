/* What the names in a header mean. Case, spaces and punctuation do not matter, nor does a unit or a
 * type after the name: "User-ID", "rating (1-5)", "item_id:token". */
#ifndef QUERN_IMPORT_TEXT_NAMES_H
#define QUERN_IMPORT_TEXT_NAMES_H

#include "import/text/plan.h"

/* How well `name` fits `role`: 0 if not at all, and of several names the highest is the best. */
unsigned quern_name_fit(quern_id name, enum quern_role role);

/* The same for the column that holds kinds of event. */
unsigned quern_name_fit_event(quern_id name);

/* Whether it fits any role. */
bool quern_name_is_known(quern_id name);

/* Whether it is one of `words`, which are in lower case and parted by single spaces. */
bool quern_name_among(quern_id name, const char *words);

/* Such as price or year, which describes an item or a sale, and is neither a user nor a rating. */
bool quern_name_is_attribute(quern_id name);

bool quern_name_is_count(quern_id name);     /* plays, clicks */
bool quern_name_is_id(quern_id name);        /* order_id: a number that is no quantity */
bool quern_name_is_row_index(quern_id name); /* "", "Unnamed: 0" */

/* Whether it is worded as the names of columns are, whatever their role: source, tag_id, V1. */
bool quern_name_is_generic(quern_id name);

bool quern_names_agree(quern_id a, quern_id b);

#endif
