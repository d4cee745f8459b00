/* quern eval: how well a model does on held-out ratings. */
#include "commands/commands.h"
#include "serving/blends.h"
#include "serving/exclusions.h"
#include "serving/models.h"

#include <quern/metrics.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct settings {
    const char *model, *data;
    cli_list exclude, candidates, block;
    quern_filter filter;
    quern_eval_options eval;
    input_options input;
};

static void init(void *given)
{
    struct settings *settings = given;
    quern_eval_options_init(&settings->eval, sizeof settings->eval);
    quern_filter_init(&settings->filter, sizeof settings->filter);
    settings->eval.filter = &settings->filter;
}

static void put_figure(cli_writer *out, const char *name, double model, double baseline)
{
    char baseline_name[32];
    if (isnan(model)) return;
    (void)snprintf(baseline_name, sizeof baseline_name, "baseline_%s", name);
    cli_record_real(out, name, model);
    cli_record_real(out, baseline_name, baseline);
}

static void put_values(cli_writer *out, const quern_value_metrics *values)
{
    const quern_value_figures *model = &values->model, *baseline = &values->baseline;
    put_figure(out, "rmse", model->rmse, baseline->rmse);
    put_figure(out, "mae", model->mae, baseline->mae);
    put_figure(out, "log_loss", model->log_loss, baseline->log_loss);
    put_figure(out, "accuracy", model->accuracy, baseline->accuracy);
    put_figure(out, "kl", model->kl, baseline->kl);
}

static void put_ranking(cli_writer *out, const quern_ranking_metrics *ranking, uint32_t top)
{
    const quern_ranking_figures *model = &ranking->model, *baseline = &ranking->baseline;
    put_figure(out, "precision", model->precision, baseline->precision);
    put_figure(out, "recall", model->recall, baseline->recall);
    put_figure(out, "ndcg", model->ndcg, baseline->ndcg);
    put_figure(out, "map", model->map, baseline->map);
    put_figure(out, "hit_rate", model->hit_rate, baseline->hit_rate);
    put_figure(out, "auc", model->auc, baseline->auc);
    put_figure(out, "mpr", model->percentile_rank, baseline->percentile_rank);
    put_figure(out, "coverage", model->coverage, baseline->coverage);
    cli_record_unsigned(out, "top", top);
    cli_record_unsigned(out, "users", ranking->users);
    cli_record_unsigned(out, "relevant", ranking->relevant);
}

static void put_if_any(cli_writer *out, const char *name, double value)
{
    if (!isnan(value)) cli_record_real(out, name, value);
}

static void put_trending(cli_writer *out, const quern_ranking_figures *trending)
{
    put_if_any(out, "trending_precision", trending->precision);
    put_if_any(out, "trending_recall", trending->recall);
    put_if_any(out, "trending_ndcg", trending->ndcg);
    put_if_any(out, "trending_map", trending->map);
    put_if_any(out, "trending_hit_rate", trending->hit_rate);
    put_if_any(out, "trending_auc", trending->auc);
    put_if_any(out, "trending_mpr", trending->percentile_rank);
    put_if_any(out, "trending_coverage", trending->coverage);
}

static void explain_ranking(const cli_context *cli, const quern_model *model,
                            const quern_ranking_metrics *ranking, bool excludes)
{
    if (!excludes)
        cli_warn("the items that users had in training crowd their lists; pass the training data "
                 "as --exclude");
    if (ranking->unknown_users == ranking->users)
        cli_warn("the model knows none of the users; check the order of the columns and the "
                 "spelling of the ids");
    else if (ranking->unknown_users > 0)
        cli_note(cli, "%s of %s users are unknown, and got %s",
                 cli_count(ranking->unknown_users).text, cli_count(ranking->users).text,
                 serving_default_list(model));
    if (ranking->filtered > 0)
        cli_note(cli, "%s relevant pairs have an item that may not be offered, and are left out",
                 cli_count(ranking->filtered).text);
    if (ranking->unknown_items == ranking->relevant)
        cli_warn("the model knows none of the relevant items; check the spelling of the ids");
    else if (ranking->unknown_items > 0)
        cli_note(cli, "%s of %s relevant pairs have an unknown item, and count as misses",
                 cli_count(ranking->unknown_items).text, cli_count(ranking->relevant).text);
}

static quern_status evaluate(cli_context *cli, const struct settings *settings,
                             const quern_model *model, const quern_ratings *data, quern_error *err)
{
    const quern_model_info *info = quern_model_describe(model);
    const quern_ratings_info *held = quern_ratings_describe(data);
    bool valued = !info->implicit && !(held->implicit && held->min == 1 && held->max == 1);
    bool ranked = !valued || cli_given(cli, "top");
    bool excludes = settings->eval.exclude || info->has_seen;
    quern_value_metrics values = {.size = sizeof values};
    quern_ranking_metrics ranking = {.size = sizeof ranking};
    static const char *const for_ranking[] = {"no-auc", "candidates", "block", NULL};
    for (const char *const *name = for_ranking; !ranked && *name; name++)
        if (cli_given(cli, *name))
            return cli_usage(cli, err, "--%s needs --top, as nothing is ranked without it", *name);
    CLI_CHECK(quern_eval_values(model, data, &settings->eval, &values, err));
    if (ranked) CLI_CHECK(quern_eval_ranking(model, data, &settings->eval, &ranking, err));

    if (valued)
        report_unknown_rows(cli, model, settings->data,
                            (unknown_rows){values.ratings, values.unknown_users,
                                           values.unknown_items, values.unknown});
    if (ranked) explain_ranking(cli, model, &ranking, excludes);
    if (values.overlap > 0 && quern_model_blend(model))
        cli_note(cli, "%s of %s pairs are in the training data too, and are left out%s",
                 cli_count(values.overlap).text, cli_count(values.ratings).text,
                 settings->eval.exclude ? "" : "; a model from train --repeats would offer them");
    else if (values.overlap > 0)
        cli_warn("%s of %s pairs are in the training data too%s%s", cli_count(values.overlap).text,
                 cli_count(values.ratings).text, valued ? "; they flatter the errors" : "",
                 ranked ? "; they are left out of the rankings" : "");

    cli_record_begin(cli->out);
    if (valued) put_values(cli->out, &values);
    if (ranked) put_ranking(cli->out, &ranking, settings->eval.top);
    cli_record_unsigned(cli->out, "ratings", values.ratings);
    cli_record_unsigned(cli->out, "unknown", values.unknown);
    if (excludes) cli_record_unsigned(cli->out, "overlap", values.overlap);
    if (valued) put_if_any(cli->out, "stderr_rmse", values.rmse_error);
    if (ranked) put_if_any(cli->out, "stderr_ndcg", ranking.ndcg_error);
    if (ranked) put_trending(cli->out, &ranking.trending);
    cli_record_end(cli->out);
    return QUERN_OK;
}

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    struct settings *settings = given;
    quern_model *model = NULL;
    quern_ratings *data = NULL, *exclude = NULL;
    listed_ids candidates = {0}, blocked = {0};
    quern_filter *filter = &settings->filter;
    quern_status st;
    CLI_TRY(input_open_model(settings->model, &model, err));
    CLI_TRY(read_indices(cli, model, QUERN_ITEMS, &settings->candidates, &candidates, err));
    CLI_TRY(read_indices(cli, model, QUERN_ITEMS, &settings->block, &blocked, err));
    filter->candidates = candidates.indices;
    filter->candidate_count = settings->eval.candidate_id_count = candidates.count;
    settings->eval.candidate_ids = candidates.ids;
    filter->blocked = blocked.indices;
    filter->blocked_count = blocked.count;
    const exclusions_request request = {model, &settings->exclude, &settings->input,
                                        .data = {settings->data, INPUT_MAIN, &data},
                                        .wants_times = true};
    CLI_TRY(exclusions_open(cli, &request, &exclude, err));
    settings->eval.exclude = exclude;
    settings->eval.threads = cli->threads;
    settings->eval.progress = cli_show_progress;
    settings->eval.progress_user = cli;
    st = evaluate(cli, settings, model, data, err);
done:
    listed_ids_release(&candidates);
    listed_ids_release(&blocked);
    quern_ratings_close(exclude);
    quern_ratings_close(data);
    quern_model_close(model);
    return st;
}

static const cli_argument options[] = {
    {"top", CLI_INTEGER, CLI_FIELD(struct settings, eval.top), "N",
     "also rank all items for each user, and judge lists of N (default: 10 for an implicit model "
     "or data, otherwise no ranking)",
     .letter = 'n', .min = 1},
    {"exclude", CLI_INPUT, CLI_FIELD(struct settings, exclude), "DATA",
     "the training data: leave its pairs out of the rankings, and count the overlap", .many = true},
    {"candidates", CLI_INPUT, CLI_FIELD(struct settings, candidates), "FILE",
     "rank only the items in this file, one a line", .many = true},
    {"block", CLI_INPUT, CLI_FIELD(struct settings, block), "FILE",
     "never rank the items in this file, one a line", .many = true},
    {"threshold", CLI_REAL, CLI_FIELD(struct settings, eval.threshold), "X",
     "values from X up are relevant, or positive (default: a binary model's own, otherwise all)",
     .min = -1e38, .max = 1e38},
    {"no-auc", CLI_FLAG_OFF, CLI_FIELD(struct settings, eval.whole_order),
     .help = "leave out auc and mpr, which take most of the time"},
    {0}};

const cli_command command_eval = {
    .name = "eval",
    .summary = "measure a model on held-out ratings",
    .description =
        "Prints a name and a value a line: rmse and mae for a model of ratings, log_loss and "
        "accuracy for a binary one, and kl for one trained with that loss. With --top, or for an "
        "implicit model, it ranks the whole catalogue for each user and prints precision, recall, "
        "ndcg, map, hit_rate, auc, mpr and coverage.\n"
        "Each figure is followed by that of a baseline: the mean for errors, and popularity for "
        "rankings. Ties never favour a held-out item, and one that the model lacks is a miss.\n"
        "Standard errors follow, as stderr_rmse and stderr_ndcg. If a model for lists, or the "
        "training data of --exclude, has times, the figures of ranking by what is trending come "
        "last, as trending_ndcg and so on.",
    .operands = (const cli_argument[]){{MODEL_OPERAND(struct settings)},
                                       {"DATA", CLI_INPUT, CLI_FIELD(struct settings, data),
                                        .help = "held-out ratings, as text or .qrn"},
                                       {0}},
    .options = options,
    .groups = (const cli_group_use[]){{&input_text_group, offsetof(struct settings, input)},
                                      {&input_ratings_group, offsetof(struct settings, input)},
                                      {0}},
    .examples =
        (const cli_example[]){{"Find the error on a test set", "quern eval model.qrn test.qrn"},
                              {"Judge top-10 lists, with ratings of 4 and up as relevant",
                               "quern eval model.qrn test.qrn --top 10 --exclude train.qrn "
                               "--threshold 4"},
                              {0}},
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .init = init,
    .run = run,
};
