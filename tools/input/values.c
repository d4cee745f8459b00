/* Warns of values that look misread. */
#include "input/reading.h"

#include "doubts/values.h"

static quern_status doubt_strays(const input_reading *reading, const quern_ratings *ratings,
                                 quern_error *err)
{
    quern_strays strays = {.size = sizeof strays};
    quern_id user, item;
    CLI_CHECK(quern_ratings_strays(ratings, cli_show_progress, reading->cli, &strays, err));
    if (!strays.count) return QUERN_OK;
    CLI_CHECK(quern_ratings_id(ratings, QUERN_USERS, strays.user, &user, err));
    CLI_CHECK(quern_ratings_id(ratings, QUERN_ITEMS, strays.item, &item, err));
    cli_warn("%s: %s stray value%s %g (user '%.*s', item '%.*s'), where all others go from %g to "
             "%g; correct the file, or leave that value out with --missing %g",
             input_reading_title(reading), cli_count(strays.count).text,
             strays.count == 1 ? "," : "s, such as", (double)strays.farthest,
             (int)(user.length < 60 ? user.length : 60), user.bytes,
             (int)(item.length < 60 ? item.length : 60), item.bytes, (double)strays.min,
             (double)strays.max, (double)strays.farthest);
    return QUERN_OK;
}

quern_status input_doubt_values(const input_reading *reading, const quern_ratings *ratings,
                                bool name_strays, quern_error *err)
{
    const bool points = reading->options.decimal == QUERN_DECIMAL_AUTO;
    values_doubt doubt;
    if (!(reading->traits & INPUT_TEXT_VALUES)) return QUERN_OK;
    CLI_CHECK(values_judge(ratings, reading->doubt, points, &doubt, err));
    if (*doubt.message) cli_warn("%s: %s", input_reading_title(reading), doubt.message);
    return name_strays && !doubt.settled ? doubt_strays(reading, ratings, err) : QUERN_OK;
}
