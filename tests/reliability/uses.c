/* Everything that a program may do with a file, each reduced to a digest of its results. */
#include "base/alloc.h"
#include "base/random.h"
#include "container/layout.h"
#include "reliability/samples.h"

#include <quern/blend.h>
#include <quern/builder.h>
#include <quern/fold_in.h>
#include <quern/metrics.h>
#include <quern/network_train.h>
#include <quern/recommend.h>
#include <quern/train.h>

static void fold(uint64_t *digest, const void *data, size_t size)
{
    *digest = quern_mix(*digest + quern_checksum(data, size));
}

static void fold_file(uint64_t *digest, const quern_file *file)
{
    size_t size;
    const void *bytes = quern_file_bytes(file, &size);
    fold(digest, bytes, size);
}

/* ---- Ratings and models ---- */

struct factor_inputs {
    quern_ratings *ratings;
    quern_model *model;
    uint64_t *digest;
};

static quern_status fold_id(const struct factor_inputs *in, quern_side side, uint32_t index,
                            quern_error *err)
{
    quern_id id;
    uint64_t count;

    QUERN_CHECK(quern_ratings_id(in->ratings, side, index, &id, err));
    QUERN_CHECK(quern_ratings_count(in->ratings, side, index, &count, err));
    QUERN_CHECK(quern_ratings_find(in->ratings, side, id, &index, err));
    fold(in->digest, id.bytes, id.length);
    fold(in->digest, (uint64_t[]){count, index}, 2 * sizeof count);
    return QUERN_OK;
}

static quern_status dump(const struct factor_inputs *in, quern_error *err)
{
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch;
    quern_status st;

    QUERN_TRY(quern_ratings_cursor_create(in->ratings, &cursor, err));
    do {
        QUERN_TRY(quern_ratings_cursor_next(cursor, &batch, err));
        for (size_t i = 0; i < batch.count; i++) {
            QUERN_TRY(fold_id(in, QUERN_USERS, batch.users[i], err));
            QUERN_TRY(fold_id(in, QUERN_ITEMS, batch.items[i], err));
            fold(in->digest, &batch.values[i], sizeof *batch.values);
            if (batch.times) fold(in->digest, &batch.times[i], sizeof *batch.times);
        }
    } while (batch.count > 0);
done:
    quern_ratings_cursor_free(cursor);
    return st;
}

static quern_status split(const struct factor_inputs *in, quern_error *err)
{
    quern_split_options options;
    quern_ratings *parts[2];

    quern_split_options_init(&options, sizeof options);
    options.threads = sample_threads;
    QUERN_CHECK(quern_ratings_split(in->ratings, &options, NULL, NULL, &parts[0], &parts[1], err));
    for (int part = 0; part < 2; part++) {
        fold_file(in->digest, quern_ratings_file(parts[part]));
        quern_ratings_close(parts[part]);
    }
    return QUERN_OK;
}

static quern_train_options brief_training(void)
{
    quern_train_options options;
    quern_train_options_init(&options, sizeof options);
    options.epochs = 1;
    options.search = false;
    options.schedule = QUERN_SCHEDULE_STRATA;
    options.threads = sample_threads;
    return options;
}

static quern_status train_with(const struct factor_inputs *in, const quern_train_options *options,
                               quern_error *err)
{
    quern_model *model;
    QUERN_CHECK(quern_train(in->ratings, options, &model, NULL, err));
    fold_file(in->digest, quern_model_file(model));
    quern_model_close(model);
    return QUERN_OK;
}

/* One later event, for which a blend of the sample's size finds its parts again. */
static quern_status fold_in_event(const struct factor_inputs *in, quern_error *err)
{
    const quern_id user = quern_id_of("u1"), item = quern_id_of("new");
    const quern_builder_rows rows = {.count = 1,
                                     .users = &user,
                                     .items = &item,
                                     .values = &(float){5},
                                     .times = &(int64_t){1700001000000000}};
    const quern_fold_in_options options = {sizeof options, .threads = sample_threads};
    quern_builder_options building;
    quern_builder *builder;
    quern_ratings *event = NULL;
    quern_model *model = NULL;
    quern_status st;

    quern_builder_options_init(&building, sizeof building);
    building.timed = true;
    building.threads = 1;
    QUERN_CHECK(quern_builder_create(&building, &builder, err));
    QUERN_TRY(quern_builder_add_rows(builder, 0, 0, &rows, err));
    QUERN_TRY(quern_builder_finish(builder, NULL, &event, NULL, err));
    QUERN_TRY(quern_fold_in(in->model, event, &options, &model, NULL, err));
    fold_file(in->digest, quern_model_file(model));
done:
    quern_model_close(model);
    quern_ratings_close(event);
    quern_builder_free(builder);
    return st;
}

static quern_status train_further(const struct factor_inputs *in, quern_error *err)
{
    if (quern_model_blend(in->model)) return fold_in_event(in, err);
    quern_train_options options = brief_training();
    options.from = in->model;
    options.valid = in->ratings;
    return train_with(in, &options, err);
}

static quern_status train_als(const struct factor_inputs *in, quern_error *err)
{
    quern_train_options options = brief_training();
    options.solver = QUERN_SOLVER_ALS;
    options.rank = 2;
    return train_with(in, &options, err);
}

static quern_status train_bpr(const struct factor_inputs *in, quern_error *err)
{
    quern_train_options options = brief_training();
    options.loss = QUERN_LOSS_BPR;
    options.rank = 2;
    options.keep_seen = true;
    return train_with(in, &options, err);
}

static quern_status evaluate(const struct factor_inputs *in, quern_error *err)
{
    quern_value_metrics values = {.size = sizeof values};
    quern_ranking_metrics ranking = {.size = sizeof ranking};
    quern_eval_options options;
    quern_ratings *other;
    quern_status st;

    quern_eval_options_init(&options, sizeof options);
    options.threads = sample_threads;
    QUERN_TRY(quern_ratings_open(sample_paths[SAMPLE_RATINGS_LZ4], NULL, &other, err));
    QUERN_TRY(quern_eval_values(in->model, in->ratings, &options, &values, err));
    QUERN_TRY(quern_eval_ranking(in->model, other, &options, &ranking, err));
    fold(in->digest, &values.model.rmse, sizeof values.model.rmse);
    fold(in->digest, &ranking.model, sizeof ranking.model);
done:
    quern_ratings_close(other);
    return st;
}

static quern_status fold_list(const quern_list *list, void *digest, quern_error *err)
{
    (void)err;
    fold(digest, list->id.bytes, list->id.length);
    fold(digest, list->matches, list->count * sizeof *list->matches);
    return QUERN_OK;
}

static quern_status recommend(const struct factor_inputs *in, quern_error *err)
{
    quern_id item = quern_id_of("i4");
    quern_list_options options;

    quern_list_options_init(&options, sizeof options);
    options.threads = sample_threads;
    options.exclude = in->ratings;
    QUERN_CHECK(quern_recommend(in->model, NULL, 0, &options, fold_list, in->digest, err));
    options.exclude = NULL;
    return quern_similar(in->model, QUERN_ITEMS, &item, 1, &options, fold_list, in->digest, err);
}

static quern_status serve(const struct factor_inputs *in, quern_error *err)
{
    quern_basket basket = {(uint32_t[]){0, 1}, NULL, 2};
    quern_ranker *ranker;
    quern_match best[3];
    size_t count;
    float value;
    quern_status st;

    QUERN_TRY(quern_ranker_create(in->model, basket.count, &ranker, err));
    QUERN_TRY(quern_rank_basket(ranker, &basket, NULL, 3, best, &count, err));
    fold(in->digest, best, count * sizeof *best);
    if (quern_model_blend(in->model)) {
        uint32_t reasons[3];
        QUERN_TRY(quern_explain_user(in->model, quern_id_of("u1"), best, count, reasons, err));
        fold(in->digest, reasons, count * sizeof *reasons);
    }
    QUERN_TRY(quern_model_predict(in->model, quern_id_of("u1"), quern_id_of("i2"), &value, err));
    fold(in->digest, &value, sizeof value);
done:
    quern_ranker_free(ranker);
    return st;
}

static quern_status fold_in(const struct factor_inputs *in, quern_error *err)
{
    quern_fold_in_options options;
    quern_model *model;

    quern_fold_in_options_init(&options, sizeof options);
    options.threads = sample_threads;
    options.refit[QUERN_USERS] = !quern_model_blend(in->model);
    QUERN_CHECK(quern_fold_in(in->model, in->ratings, &options, &model, NULL, err));
    fold_file(in->digest, quern_model_file(model));
    quern_model_close(model);
    return QUERN_OK;
}

static quern_status with_factors(const struct use *use, const char *path, uint64_t *digest,
                                 quern_error *err)
{
    bool ratings = use->kind == QUERN_KIND_RATINGS;
    struct factor_inputs in = {0};
    quern_status st;

    in.digest = digest;
    QUERN_TRY(
        quern_ratings_open(ratings ? path : sample_paths[SAMPLE_RATINGS], NULL, &in.ratings, err));
    QUERN_TRY(quern_model_open(ratings ? sample_paths[SAMPLE_MODEL] : path, NULL, &in.model, err));
    QUERN_TRY(use->on_factors(&in, err));
done:
    quern_model_close(in.model);
    quern_ratings_close(in.ratings);
    return st;
}

/* ---- Images and networks ---- */

struct network_inputs {
    quern_images *images;
    quern_network *network;
    uint64_t *digest;
};

static quern_status fold_chunk(uint64_t first, size_t count, const void *values, size_t bytes,
                               void *digest, quern_error *err)
{
    (void)first, (void)count, (void)err;
    fold(digest, values, bytes);
    return QUERN_OK;
}

static quern_status differentiate(const struct network_inputs *in, quern_error *err)
{
    uint64_t parameters = quern_network_describe(in->network)->parameters;
    quern_evaluator_options options;
    quern_evaluator *evaluator = NULL;
    quern_samples samples;
    double loss, *vector;
    quern_status st;

    quern_samples_init(&samples, sizeof samples, in->images);
    quern_evaluator_options_init(&options, sizeof options);
    options.threads = sample_threads;
    QUERN_TRY(QUERN_NEW(vector, parameters, err));
    QUERN_TRY(quern_evaluator_create(in->network, &options, &evaluator, err));
    QUERN_TRY(quern_evaluator_loss(evaluator, &samples, &loss, NULL, vector, err));
    QUERN_TRY(quern_evaluator_linearize(evaluator, &samples, NULL, err));
    QUERN_TRY(quern_evaluator_gauss_newton(evaluator, vector, vector, err));
    QUERN_TRY(quern_evaluator_jacobian(evaluator, &samples, fold_chunk, in->digest, err));
    QUERN_TRY(quern_evaluator_layer_jacobian(evaluator, &samples, 0, fold_chunk, in->digest, err));
    fold(in->digest, &loss, sizeof loss);
    fold(in->digest, vector, parameters * sizeof *vector);
done:
    quern_evaluator_free(evaluator);
    quern_free(vector);
    return st;
}

static quern_status optimize(const struct network_inputs *in, quern_optimizer optimizer,
                             quern_error *err)
{
    quern_network_train_options options;
    void *bytes;
    size_t size;

    quern_network_train_options_init(&options, sizeof options);
    options.optimizer = optimizer;
    options.iterations = 1;
    options.valid = in->images;
    options.threads = sample_threads;
    QUERN_CHECK(quern_network_train(in->network, in->images, &options, NULL, err));
    QUERN_CHECK(quern_network_save_memory(in->network, &bytes, &size, err));
    fold(in->digest, bytes, size);
    quern_free(bytes);
    return QUERN_OK;
}

static quern_status resume(const struct network_inputs *in, quern_error *err)
{
    return optimize(in, QUERN_OPTIMIZER_AUTO, err);
}

static quern_status newton(const struct network_inputs *in, quern_error *err)
{
    return optimize(in, QUERN_OPTIMIZER_NEWTON, err);
}

static quern_status with_network(const struct use *use, const char *path, uint64_t *digest,
                                 quern_error *err)
{
    bool images = use->kind == QUERN_KIND_IMAGES;
    struct network_inputs in = {0};
    quern_status st;

    in.digest = digest;
    QUERN_TRY(
        quern_images_open(images ? path : sample_paths[SAMPLE_IMAGES], NULL, &in.images, err));
    QUERN_TRY(
        quern_network_open(images ? sample_paths[SAMPLE_NETWORK] : path, NULL, &in.network, err));
    QUERN_TRY(use->on_network(&in, err));
done:
    quern_network_close(in.network);
    quern_images_close(in.images);
    return st;
}

/* ---- All of them ---- */

const struct use uses[] = {
    {QUERN_KIND_RATINGS, "dump", dump},
    {QUERN_KIND_RATINGS, "split", split},
    {QUERN_KIND_RATINGS, "train further", train_further},
    {QUERN_KIND_RATINGS, "train by ALS", train_als},
    {QUERN_KIND_RATINGS, "train by BPR", train_bpr},
    {QUERN_KIND_RATINGS, "evaluate", evaluate},
    {QUERN_KIND_RATINGS, "recommend", recommend},
    {QUERN_KIND_RATINGS, "fold in", fold_in},
    {QUERN_KIND_MODEL, "train further", train_further},
    {QUERN_KIND_MODEL, "evaluate", evaluate},
    {QUERN_KIND_MODEL, "recommend", recommend},
    {QUERN_KIND_MODEL, "serve", serve},
    {QUERN_KIND_MODEL, "fold in", fold_in},
    {QUERN_KIND_IMAGES, "differentiate", .on_network = differentiate},
    {QUERN_KIND_IMAGES, "Newton", .on_network = newton},
    {QUERN_KIND_NETWORK, "differentiate", .on_network = differentiate},
    {QUERN_KIND_NETWORK, "resume", .on_network = resume},
    {0},
};

quern_status run_use(const struct use *use, const char *path, uint64_t *digest, quern_error *err)
{
    *digest = 0;
    return use->on_factors ? with_factors(use, path, digest, err)
                           : with_network(use, path, digest, err);
}

quern_status verify_as(quern_kind kind, const char *path, quern_error *err)
{
    quern_open_options options;
    quern_ratings *ratings = NULL;
    quern_images *images = NULL;
    quern_model *model = NULL;
    quern_network *network = NULL;
    quern_status st;

    quern_open_options_init(&options, sizeof options);
    options.verify = true;
    switch (kind) {
    case QUERN_KIND_RATINGS: st = quern_ratings_open(path, &options, &ratings, err); break;
    case QUERN_KIND_IMAGES: st = quern_images_open(path, &options, &images, err); break;
    case QUERN_KIND_MODEL: st = quern_model_open(path, &options, &model, err); break;
    default: st = quern_network_open(path, &options, &network, err);
    }
    quern_ratings_close(ratings);
    quern_images_close(images);
    quern_model_close(model);
    quern_network_close(network);
    return st;
}
