/* Lists and wide tables are never detected, since a broken table can look like either. When a text
 * that resembles one is refused, the message names its option. */
#include "import/text/columns.h"

#include "base/sizes.h"
#include "import/text/names.h"

#define LISTS "; for lines of a user and their items, use `layout=lists`"
#define WIDE "; for a row a user and a column an item, use `layout=wide`"

static bool is_ragged(const struct quern_plan *plan, const struct quern_text_sample *sample)
{
    size_t odd = 0;
    for (size_t row = 0; row < sample->count; row++)
        odd += sample->rows[row].width != plan->width;
    return odd >= 2 && odd * 3 >= sample->count;
}

/* Whether all columns but the first could be items' ratings. */
static bool is_matrix(const struct quern_plan *plan, const struct quern_text_sample *sample)
{
    enum { MOST_COLUMNS = 50 };
    if (plan->width < (plan->names ? 3U : 5U)) return false;
    for (size_t i = 1; i < quern_min(plan->width, MOST_COLUMNS); i++) {
        const struct quern_profile profile = quern_text_sample_profile(sample, 0, i);
        if (profile.filled && (!quern_holds_numbers(profile) || quern_holds_times(profile)))
            return false;
        if (plan->names && quern_name_among(plan->names[i], "rating item itemid movieid"))
            return false;
    }
    return true;
}

const char *quern_layout_hint(const struct quern_plan *plan, const struct quern_text_sample *sample)
{
    if (plan->options.columns || plan->user.length) return "";
    if (is_ragged(plan, sample)) return LISTS;
    if (is_matrix(plan, sample)) return plan->names ? WIDE : WIDE LISTS;
    return "";
}
