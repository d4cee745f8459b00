/* Counts past 2^31 and offsets past 2^32, in files that take little room. Walking through billions
 * of ratings or bytes is left to the full run. */
#include "base/sizes.h"
#include "ratings/builder/job.h"
#include "ratings/format.h"
#include "reliability/samples.h"
#include "solvers/sgd/negatives.h"
#include "support.h"
#include "train/trainer.h"

#include <quern/quern.h>

#include <math.h>
#include <string.h>

enum { TILE_CHUNKS = (1 << 17) + 1 };
#define HALF ((uint64_t)TILE_CHUNKS * QUERN_CHUNK_RATINGS) /* just over 2^31 */

static void write_field(struct quern_writer *writer, enum quern_field field)
{
    static uint32_t numbers[QUERN_CHUNK_RATINGS];
    static unsigned char bytes[QUERN_FIELD_BYTES];
    const size_t lead = field == QUERN_FIELD_USERS ? sizeof(uint32_t) : 0;
    memset(bytes, 0, lead);
    const size_t size = lead + quern_run_pack(numbers, QUERN_CHUNK_RATINGS, bytes + lead);
    const struct quern_packed chunk = quern_pack(QUERN_CODEC_NONE, bytes, size, NULL);
    ASSERT_OK(
        quern_writer_begin(writer, quern_field_column(field), QUERN_U8, QUERN_CODEC_NONE, 0, &err));
    for (int i = 0; i < 2 * TILE_CHUNKS; i++)
        ASSERT_OK(quern_writer_chunk(writer, &chunk, &err));
}

static void write_side(struct quern_writer *writer, quern_side side)
{
    static const uint32_t starts[] = {0, 1, 2}, counts[] = {HALF, HALF};
    struct quern_id_list ids = {0};
    ASSERT_OK(quern_id_list_add(&ids, quern_id_of("a"), &err));
    ASSERT_OK(quern_id_list_add(&ids, quern_id_of("b"), &err));
    ASSERT_OK(quern_writer_array(writer, quern_starts_column(side), QUERN_U32, starts, 3, &err));
    ASSERT_OK(quern_writer_array(writer, quern_counts_column(side), QUERN_U32, counts, 2, &err));
    ASSERT_OK(quern_ids_write(&ids, side, writer, &err));
    quern_id_list_clear(&ids);
}

/* a gives a, and b gives b, the rating 4, each HALF times. Runs of zeros take no bits. */
static quern_ratings *billions_of_ratings(void)
{
    static const uint64_t tile_chunks[] = {0, TILE_CHUNKS, TILE_CHUNKS, TILE_CHUNKS,
                                           UINT64_C(2) * TILE_CHUNKS};
    static const float value = 4;
    struct quern_writer *writer;
    quern_output *output;
    quern_ratings *ratings;

    ASSERT_OK(quern_output_create("billions.qrn", &output, &err));
    ASSERT_OK(quern_writer_create(QUERN_KIND_RATINGS, output, 0, &writer, &err));
    ASSERT_OK(quern_writer_integer(writer, "ratings", 2 * HALF, &err));
    ASSERT_OK(quern_writer_integer(writer, "repeats", 2 * HALF - 2, &err));
    ASSERT_OK(quern_writer_integer(writer, "implicit", 0, &err));
    ASSERT_OK(quern_writer_real(writer, "min", value, &err));
    ASSERT_OK(quern_writer_real(writer, "max", value, &err));
    ASSERT_OK(quern_writer_real(writer, "mean", value, &err));
    ASSERT_OK(quern_writer_real(writer, "deviation", 0, &err));
    for (enum quern_field field = QUERN_FIELD_USERS; field <= QUERN_FIELD_VALUES; field++)
        write_field(writer, field);
    ASSERT_OK(quern_writer_array(writer, "value_table", QUERN_F32, &value, 1, &err));
    ASSERT_OK(quern_writer_array(writer, "tile_chunks", QUERN_U64, tile_chunks, 5, &err));
    write_side(writer, QUERN_USERS);
    write_side(writer, QUERN_ITEMS);
    ASSERT_OK(quern_writer_finish(writer, &err));
    ASSERT_OK(quern_output_commit(output, &err));
    quern_writer_free(writer);
    quern_output_free(output);
    ASSERT_OK(quern_ratings_open("billions.qrn", NULL, &ratings, &err));
    return ratings;
}

START_TEST(billions_of_ratings_are_counted)
{
    quern_ratings *ratings = billions_of_ratings();
    uint64_t count;

    ck_assert_uint_eq(quern_ratings_describe(ratings)->count, 2 * HALF);
    ASSERT_OK(quern_ratings_count(ratings, QUERN_USERS, 1, &count, &err));
    ck_assert_uint_eq(count, HALF);
    if (full_run()) ASSERT_OK(quern_ratings_verify(ratings, NULL, NULL, &err));
    quern_ratings_close(ratings);
}
END_TEST

START_TEST(negatives_are_drawn_in_proportion_among_billions)
{
    quern_ratings *ratings = billions_of_ratings();
    struct quern_trainer trainer;
    struct quern_negatives negatives;

    ASSERT_OK(quern_trainer_open(&trainer, ratings, NULL, &err));
    ASSERT_OK(quern_negatives_init(&negatives, &trainer.problem, 4, &err));
    ck_assert_uint_eq(negatives.block_starts[2], 10); /* 1 + 4 tickets for each item */
    ck_assert_double_eq(quern_negatives_expected(&negatives, HALF), HALF);
    quern_negatives_release(&negatives);
    quern_trainer_close(&trainer);
    quern_ratings_close(ratings);
}
END_TEST

static bool stop_at_training(const quern_progress *progress, void *total)
{
    *(uint64_t *)total = progress->total;
    return strcmp(progress->phase, "training") != 0;
}

/* BPR makes no pass over the ratings before its first epoch, which would take minutes. */
START_TEST(training_starts_on_billions_and_knows_how_many)
{
    quern_ratings *ratings = billions_of_ratings();
    quern_train_options options;
    quern_model *model;
    uint64_t total = 0;

    quern_train_options_init(&options, sizeof options);
    options.loss = QUERN_LOSS_BPR;
    options.threads = 1;
    options.progress = stop_at_training;
    options.user = &total;
    ASSERT_FAILS(quern_train(ratings, &options, &model, NULL, &err), QUERN_ECANCELLED, "training");
    ck_assert_uint_eq(total, 2 * HALF);
    quern_ratings_close(ratings);
}
END_TEST

/* The cursor stops only if its count agrees with the file's. */
START_TEST(a_cursor_delivers_billions)
{
    quern_ratings *ratings = billions_of_ratings();
    quern_ratings_cursor *cursor;
    uint64_t by_user[2] = {0, 0};

    ASSERT_OK(quern_ratings_cursor_create(ratings, &cursor, &err));
    for (quern_ratings_batch batch = {.count = 1}; batch.count > 0;) {
        ASSERT_OK(quern_ratings_cursor_next(cursor, &batch, &err));
        if (batch.count > 0) by_user[batch.users[0]] += batch.count;
    }
    ck_assert(by_user[0] == HALF && by_user[1] == HALF);
    quern_ratings_cursor_free(cursor);
    quern_ratings_close(ratings);
}
END_TEST

START_TEST(means_are_weighed_by_counts_of_any_size)
{
    struct quern_summary whole = {.count = 3 * HALF, .mean = 1, .min = 1, .max = 1};
    quern_summary_add(&whole,
                      &(struct quern_summary){.count = HALF, .mean = 5, .min = 5, .max = 5});
    ck_assert_uint_eq(whole.count, 4 * HALF);
    ck_assert_double_eq(whole.mean, 2);
    ck_assert_double_eq_tol(quern_summary_deviation(&whole), sqrt(3), 1e-12);
}
END_TEST

/* Each id has a multiple of 2^32 ratings, which 32 bits would take for none. */
START_TEST(blocks_are_balanced_by_counts_of_any_size)
{
    enum { IDS = 4096, KINDS = 4 };
    static uint32_t names[IDS];
    static quern_id ids[IDS];
    static uint64_t counts[IDS];
    struct quern_log log = {.counts = {counts, counts}, .ids = {IDS, IDS}};
    for (uint32_t i = 0; i < IDS; i++) {
        names[i] = i;
        ids[i] = (quern_id){(const char *)&names[i], sizeof *names};
        log.total += counts[i] = (uint64_t)(1 + i % KINDS) << 32;
    }
    struct quern_job job = {.options = &(quern_builder_options){0}, .log = &log, .ids = {ids, ids}};
    ASSERT_OK(quern_workers_create(1, 0, &job.workers, &err));
    ASSERT_OK(quern_job_plan(&job, &err));
    for (int side = 0; side < 2; side++) {
        const struct quern_axis *axis = &job.plan.axes[side];
        ck_assert_uint_eq(axis->ids, IDS);
        ck_assert_uint_gt(axis->blocks, 1);
        for (uint32_t block = 0; block < axis->blocks; block++)
            ck_assert_uint_eq(axis->loads[block], log.total / axis->blocks);
    }
    quern_plan_release(&job.plan);
    quern_workers_free(job.workers);
}
END_TEST

START_TEST(the_grid_of_any_size_is_one_that_the_format_allows)
{
    static const uint32_t ids[] = {1, 1000, 1 << 24, QUERN_ID_MAX_COUNT};
    for (unsigned bits = 31; bits < 63; bits++)
        for (size_t pair = 0; pair < QUERN_LENGTH(ids) * QUERN_LENGTH(ids); pair++) {
            const uint32_t sides[2] = {ids[pair / QUERN_LENGTH(ids)],
                                       ids[pair % QUERN_LENGTH(ids)]};
            uint32_t blocks[2];
            quern_plan_shape(UINT64_C(1) << bits, sides, blocks);
            ck_assert_int_eq(__builtin_popcount(blocks[QUERN_ITEMS]), 1);
            ck_assert_uint_le(blocks[QUERN_ITEMS], QUERN_MAX_ITEM_BLOCKS);
            ck_assert(blocks[QUERN_USERS] > 0 && blocks[QUERN_USERS] % blocks[QUERN_ITEMS] == 0);
            ck_assert_uint_le((uint64_t)blocks[0] * blocks[1], QUERN_MAX_TILES);
        }
}
END_TEST

enum { WIDE_USERS = (1 << 20) + 8, WIDE_RANK = QUERN_MAX_RANK };

/* Each user gives one item the rating 3, so that the mean is all that there is to learn. */
static quern_model *narrow_model(void)
{
    quern_train_options options;
    quern_builder *builder;
    quern_ratings *ratings;
    quern_model *model;

    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    for (int64_t user = 0; user < WIDE_USERS; user++)
        ASSERT_OK(
            quern_builder_add_integers(builder, &user, &(int64_t){0}, &(float){3}, NULL, 1, &err));
    ASSERT_OK(quern_builder_finish(builder, NULL, &ratings, NULL, &err));
    quern_train_options_init(&options, sizeof options);
    options.rank = options.epochs = 1;
    options.clip = 0;
    options.search = false;
    ASSERT_OK(quern_train(ratings, &options, &model, NULL, &err));
    quern_builder_free(builder);
    quern_ratings_close(ratings);
    return model;
}

/* All rows are zero but the last, which ends in 2. faults.c turns the zeros into holes. */
static void write_factors(struct quern_writer *writer, const char *name, uint32_t rows)
{
    float row[WIDE_RANK] = {0};
    ASSERT_OK(quern_writer_begin(writer, name, QUERN_F32, QUERN_CODEC_NONE,
                                 QUERN_DEFAULT_CHUNK_BYTES, &err));
    for (uint32_t i = 0; i < rows; i++) {
        row[WIDE_RANK - 1] = i + 1 == rows ? 2 : 0;
        ASSERT_OK(quern_writer_append(writer, row, sizeof row, &err));
    }
}

static void widen(const quern_file *narrow, const char *path)
{
    struct quern_writer *writer;
    quern_output *output;
    quern_property property;

    ASSERT_OK(quern_output_create(path, &output, &err));
    ASSERT_OK(quern_writer_create(QUERN_KIND_MODEL, output, 0, &writer, &err));
    for (size_t i = 0; quern_file_property(narrow, i, &property); i++) {
        if (strcmp(property.name, "rank") == 0 || strcmp(property.name, "stride") == 0)
            property.integer = WIDE_RANK;
        ASSERT_OK(property.is_integer
                      ? quern_writer_integer(writer, property.name, property.integer, &err)
                      : quern_writer_real(writer, property.name, property.real, &err));
    }
    for (size_t i = 0; i + 2 < narrow->header.column_count; i++) { /* but the envelope's own two */
        const struct quern_column *column = &narrow->columns[i];
        const char *name = column->entry.name;
        if (strstr(name, "_factors"))
            write_factors(writer, name, name[0] == 'u' ? WIDE_USERS : 1);
        else
            ASSERT_OK(quern_writer_array(writer, name, column->entry.type, column->stored,
                                         column->count, &err));
    }
    ASSERT_OK(quern_writer_finish(writer, &err));
    ASSERT_OK(quern_output_commit(output, &err));
    quern_writer_free(writer);
    quern_output_free(output);
}

START_TEST(a_model_is_served_from_beyond_4_gigabytes)
{
    quern_model *model = narrow_model();
    quern_ranker *ranker;
    quern_match best;
    quern_id user;
    size_t count;
    float value;

    widen(quern_model_file(model), "wide.qrn");
    quern_model_close(model);
    ASSERT_OK(quern_model_open("wide.qrn", NULL, &model, &err));
    (void)quern_file_bytes(quern_model_file(model), &count);
    ck_assert_uint_gt(count, UINT32_MAX);
    ASSERT_OK(quern_model_id(model, QUERN_USERS, WIDE_USERS - 1, &user, &err));
    ASSERT_OK(quern_model_predict(model, user, quern_id_of("0"), &value, &err));
    ck_assert_float_eq_tol(value, 3 + 2 * 2, 0.01F);
    ASSERT_OK(quern_ranker_create(model, 0, &ranker, &err));
    ASSERT_OK(quern_rank_user(ranker, user, NULL, 1, &best, &count, &err));
    ck_assert_float_eq_tol(best.score, value, 1e-5F);
    quern_ranker_free(ranker);
    quern_model_close(model);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, the_grid_of_any_size_is_one_that_the_format_allows);
    tcase_add_test(tests, billions_of_ratings_are_counted);
    tcase_add_test(tests, negatives_are_drawn_in_proportion_among_billions);
    tcase_add_test(tests, training_starts_on_billions_and_knows_how_many);
    tcase_add_test(tests, means_are_weighed_by_counts_of_any_size);
    tcase_add_test(tests, blocks_are_balanced_by_counts_of_any_size);
    if (!full_run()) return;
    tcase_set_timeout(tests, 3600); /* a busy machine takes minutes over billions */
    tcase_add_test(tests, a_cursor_delivers_billions);
    tcase_add_test(tests, a_model_is_served_from_beyond_4_gigabytes);
}
