/* Looking the data over before training on it. */
#include "ratings/reader.h"
#include "train/trainer.h"

#include <inttypes.h>

/* One far value would set the scale and the step for all, and its slope would wreck two rows. */
static quern_status clamp_strays(const struct quern_trainer *trainer, const quern_ratings **data,
                                 quern_ratings *view, quern_error *err)
{
    quern_strays strays;
    quern_id user, item;
    QUERN_CHECK(quern_ratings_clamp(*data, trainer->problem.data.progress,
                                    trainer->problem.data.progress_user, &strays, view, err));
    if (strays.count == 0) return QUERN_OK;
    *data = view;
    QUERN_CHECK(quern_ratings_id(view, QUERN_USERS, strays.user, &user, err));
    QUERN_CHECK(quern_ratings_id(view, QUERN_ITEMS, strays.item, &item, err));
    QUERN_WARN(trainer, QUERN_WARNING_STRAYS, view,
               "%s has %" PRIu64
               " stray value%s %g (user '%s', item '%s'), where all others go from %g to "
               "%g; strays count as the nearer of those two, unless `keep_strays` is given",
               quern_file_name(view->file), strays.count, strays.count == 1 ? "," : "s, such as",
               strays.farthest, quern_quote(user.bytes, user.length).text,
               quern_quote(item.bytes, item.length).text, strays.min, strays.max);
    return QUERN_OK;
}

/* By its users' counts, as the spec has the ratings of the last run alone. */
static quern_status warn_of_small_part(const struct quern_trainer *trainer, quern_error *err)
{
    const quern_model *from = trainer->given.from;
    const uint32_t users = quern_model_describe(from)->users;
    quern_model_rows rows;
    uint64_t seen = 0;
    QUERN_CHECK(quern_model_view(from, QUERN_USERS, 0, users, &rows, err));
    for (uint32_t user = 0; user < users; user++)
        seen += rows.counts[user];
    if (trainer->problem.info->count < seen / 2)
        QUERN_WARN(trainer, QUERN_WARNING_SMALL_PART, trainer->problem.data.ratings,
                   "%s has %" PRIu64 " ratings, a small part of the %" PRIu64 " behind %s, and its "
                   "users and items will forget the rest: train on the old and new ratings "
                   "together, or fold in new users and items",
                   quern_problem_name(&trainer->problem), trainer->problem.info->count, seen,
                   quern_file_name(quern_model_file(from)));
    return QUERN_OK;
}

quern_status quern_screen_data(struct quern_trainer *trainer, const quern_train_options *settled,
                               quern_error *err)
{
    if (settled->from && trainer->resumed_epochs == 0)
        QUERN_CHECK(warn_of_small_part(trainer, err));
    /* The losses that rank see only a value's sign or its logarithm. */
    if (settled->keep_strays || quern_loss_ranks(settled->loss)) return QUERN_OK;
    QUERN_CHECK(clamp_strays(trainer, &trainer->problem.data.ratings, &trainer->clamped[0], err));
    trainer->problem.info = quern_ratings_describe(trainer->problem.data.ratings);
    if (settled->valid)
        QUERN_CHECK(clamp_strays(trainer, &trainer->valid, &trainer->clamped[1], err));
    return QUERN_OK;
}
