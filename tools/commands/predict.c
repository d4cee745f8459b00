/* quern predict: a value for each pair. Threads take turns to read a batch, score and format it
 * side by side, and take turns again to write. */
#include "commands/commands.h"
#include "input/data.h"
#include "serving/models.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Reading is about a quarter of the work, and only one thread does it at a time. */
enum { MOST_THREADS = 4, STRIP = 512, MEMO_BITS = 15, MEMO_PROBES = 4 };

struct settings {
    const char *model, *pairs;
    bool raw, mark_unknown, strict;
    input_options input;
};

struct pipeline {
    const quern_model *model;
    const struct settings *settings;

    pthread_mutex_t reading;
    input_pairs *pairs;
    uint64_t batches_read, rows_read;
    bool ended;

    pthread_mutex_t writing;
    pthread_cond_t written;
    uint64_t batches_written;
    cli_writer *out;
    unknown_rows unknown;
    quern_status status; /* of the first batch that failed */
    quern_error *err;
};

/* Short ids that a lane has looked up: finding one again takes a load, not a search of the file. */
struct memo {
    uint64_t keys[1 << MEMO_BITS]; /* 0 where empty */
    uint32_t indices[1 << MEMO_BITS];
};

struct lane {
    struct pipeline *pipeline;
    pthread_t thread;
    cli_writer *part;
    struct memo *memos; /* by side */
    void *memory;       /* the batch's ids, then their bytes, then room for reading a whole key */
    size_t capacity;
    quern_id *ids[2];
    size_t count;
    uint64_t first_row;
    unknown_rows unknown;
};

/* The reader's rows last only until its next call, which another thread will make. */
static quern_status keep_rows(struct lane *lane, const quern_builder_rows *rows, quern_error *err)
{
    const quern_id *given[2] = {rows->users, rows->items};
    size_t needed = 2 * rows->count * sizeof(quern_id) + sizeof(uint64_t);
    for (size_t i = 0; i < rows->count; i++)
        needed += rows->users[i].length + rows->items[i].length;
    if (needed > lane->capacity) {
        free(lane->memory);
        lane->memory = malloc(2 * needed);
        lane->capacity = lane->memory ? 2 * needed : 0;
    }
    if (!lane->memory) return cli_out_of_memory(err);
    quern_id *id = lane->memory;
    char *bytes = (char *)(id + 2 * rows->count);
    for (int side = 0; side < 2; side++) {
        lane->ids[side] = id;
        for (size_t i = 0; i < rows->count; i++) {
            *id++ = (quern_id){bytes, given[side][i].length};
            bytes = mempcpy(bytes, given[side][i].bytes, given[side][i].length);
        }
    }
    lane->count = rows->count;
    return QUERN_OK;
}

static quern_status read_batch(struct lane *lane, uint64_t *number, quern_error *err)
{
    struct pipeline *pipeline = lane->pipeline;
    quern_builder_rows rows = {0};
    quern_status st = QUERN_OK;
    lane->count = 0;
    pthread_mutex_lock(&pipeline->reading);
    *number = pipeline->batches_read++;
    if (!pipeline->ended) st = input_pairs_next(pipeline->pairs, &rows, err);
    if (st == QUERN_OK && rows.count > 0) st = keep_rows(lane, &rows, err);
    lane->first_row = pipeline->rows_read;
    pipeline->rows_read += lane->count;
    if (lane->count == 0) pipeline->ended = true;
    pthread_mutex_unlock(&pipeline->reading);
    return st;
}

/* The bytes and the length of an id that fits with them in a word, or else 0. */
static uint64_t key_of(quern_id id)
{
    uint64_t word;
    if (id.length >= sizeof word) return 0;
    memcpy(&word, id.bytes, sizeof word);
    return (word & (((uint64_t)1 << 8 * id.length) - 1)) | (uint64_t)id.length << 56;
}

/* The slot that holds the key, or else an empty one near by, or else one to take over. */
static size_t slot_for(const struct memo *memo, uint64_t key)
{
    const size_t home = key * 0x9e3779b97f4a7c15U >> (64 - MEMO_BITS);
    for (size_t probe = 0; probe < MEMO_PROBES; probe++)
        if (memo->keys[home ^ probe] == key || memo->keys[home ^ probe] == 0) return home ^ probe;
    return home;
}

/* An id that the model has no ratings for scores as an unknown one, and so counts as one. */
static quern_status find_rated(const quern_model *model, quern_side side, const quern_id *ids,
                               size_t count, uint32_t *indices, quern_error *err)
{
    CLI_CHECK(quern_model_find(model, side, ids, count, indices, err));
    for (size_t i = 0; i < count; i++) {
        uint32_t ratings;
        if (indices[i] == QUERN_NO_INDEX || (i > 0 && indices[i] == indices[i - 1])) continue;
        CLI_CHECK(quern_model_count(model, side, indices[i], &ratings, err));
        if (ratings == 0) indices[i] = QUERN_NO_INDEX;
    }
    return QUERN_OK;
}

static quern_status find(const struct lane *lane, quern_side side, const quern_id *ids,
                         size_t count, uint32_t *indices, quern_error *err)
{
    const quern_model *model = lane->pipeline->model;
    struct memo *memo = &lane->memos[side];
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of(ids[i]);
        if (key == 0) return find_rated(model, side, ids + i, count - i, indices + i, err);
        const size_t slot = slot_for(memo, key);
        if (memo->keys[slot] != key) {
            CLI_CHECK(find_rated(model, side, &ids[i], 1, &memo->indices[slot], err));
            memo->keys[slot] = key;
        }
        indices[i] = memo->indices[slot];
    }
    return QUERN_OK;
}

static quern_status refuse_unknown(const struct lane *lane, size_t row, quern_side side,
                                   quern_error *err)
{
    return cli_fail(err, QUERN_ENOTFOUND, "%s: the model lacks the %s '%s' of pair %s",
                    cli_input_name(lane->pipeline->settings->pairs),
                    side == QUERN_USERS ? "user" : "item", cli_show_id(lane->ids[side][row]).text,
                    cli_count(lane->first_row + row + 1).text);
}

static quern_status answer_strip(struct lane *lane, size_t first, size_t count, quern_error *err)
{
    const quern_model *model = lane->pipeline->model;
    static const char *const marks[] = {"none", "user", "item", "both"};
    const struct settings *settings = lane->pipeline->settings;
    const quern_id *user_ids = lane->ids[QUERN_USERS] + first;
    const quern_id *item_ids = lane->ids[QUERN_ITEMS] + first;
    uint32_t users[STRIP], items[STRIP];
    float values[STRIP];
    CLI_CHECK(find(lane, QUERN_USERS, user_ids, count, users, err));
    CLI_CHECK(find(lane, QUERN_ITEMS, item_ids, count, items, err));
    CLI_CHECK(settings->raw ? quern_model_score_indices(model, users, items, count, values, err)
                            : quern_model_predict_indices(model, users, items, count, values, err));
    for (size_t i = 0; i < count; i++) {
        const int unknown = (users[i] == QUERN_NO_INDEX) + 2 * (items[i] == QUERN_NO_INDEX);
        if (unknown && settings->strict)
            return refuse_unknown(lane, first + i, unknown == 2 ? QUERN_ITEMS : QUERN_USERS, err);
        cli_put_bytes(lane->part, user_ids[i].bytes, user_ids[i].length);
        cli_put_bytes(lane->part, item_ids[i].bytes, item_ids[i].length);
        cli_put_float(lane->part, values[i]);
        if (settings->mark_unknown) cli_put_text(lane->part, marks[unknown]);
        cli_row_end(lane->part);
    }
    for (size_t i = 0; i < count; i++) {
        lane->unknown.users += users[i] == QUERN_NO_INDEX;
        lane->unknown.items += items[i] == QUERN_NO_INDEX;
        lane->unknown.either += users[i] == QUERN_NO_INDEX || items[i] == QUERN_NO_INDEX;
    }
    lane->unknown.total += count;
    return QUERN_OK;
}

/* Waits for the batch's turn, then writes it or records its failure. Returns whether to go on. */
static bool write_batch(struct lane *lane, uint64_t number, quern_status st, const quern_error *err)
{
    struct pipeline *pipeline = lane->pipeline;
    pthread_mutex_lock(&pipeline->writing);
    while (pipeline->batches_written != number)
        pthread_cond_wait(&pipeline->written, &pipeline->writing);
    /* The turn is enough to keep others out, and writing may take long. */
    pthread_mutex_unlock(&pipeline->writing);
    if (pipeline->status == QUERN_OK && st != QUERN_OK) {
        pipeline->status = st;
        *pipeline->err = *err;
    } else if (pipeline->status == QUERN_OK) {
        cli_writer_append(pipeline->out, lane->part);
        pipeline->status = cli_writer_check(pipeline->out, pipeline->err);
    }
    bool more = pipeline->status == QUERN_OK && lane->count > 0;
    pthread_mutex_lock(&pipeline->writing);
    pipeline->batches_written++;
    pthread_cond_broadcast(&pipeline->written);
    pthread_mutex_unlock(&pipeline->writing);
    return more;
}

static void *run_lane(void *argument)
{
    struct lane *lane = argument;
    for (bool more = true; more;) {
        quern_error err;
        uint64_t number;
        quern_status st = read_batch(lane, &number, &err);
        for (size_t first = 0; st == QUERN_OK && first < lane->count; first += STRIP) {
            size_t left = lane->count - first;
            st = answer_strip(lane, first, left < STRIP ? left : STRIP, &err);
        }
        more = write_batch(lane, number, st, &err);
    }
    return NULL;
}

static quern_status run_lanes(struct pipeline *pipeline, unsigned threads, quern_error *err)
{
    struct lane lanes[MOST_THREADS] = {{.pipeline = pipeline}};
    unsigned started = 1;
    quern_status st = QUERN_OK;
    for (unsigned i = 0; i < threads && st == QUERN_OK; i++) {
        lanes[i].pipeline = pipeline;
        lanes[i].memos = calloc(2, sizeof *lanes[i].memos);
        st = lanes[i].memos ? cli_writer_create_part(pipeline->out, &lanes[i].part, err)
                            : cli_out_of_memory(err);
    }
    if (st == QUERN_OK) {
        /* A thread that cannot be started only costs speed. */
        while (started < threads &&
               pthread_create(&lanes[started].thread, NULL, run_lane, &lanes[started]) == 0)
            started++;
        run_lane(&lanes[0]);
        for (unsigned i = 1; i < started; i++)
            pthread_join(lanes[i].thread, NULL);
        st = pipeline->status;
    }
    for (unsigned i = 0; i < threads; i++) {
        pipeline->unknown.total += lanes[i].unknown.total;
        pipeline->unknown.users += lanes[i].unknown.users;
        pipeline->unknown.items += lanes[i].unknown.items;
        pipeline->unknown.either += lanes[i].unknown.either;
        cli_writer_free(lanes[i].part);
        free(lanes[i].memos);
        free(lanes[i].memory);
    }
    return st;
}

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    const struct settings *settings = given;
    const char *const columns[] = {"user", "item", "score",
                                   settings->mark_unknown ? "unknown" : NULL, NULL};
    if (settings->strict && settings->mark_unknown)
        return cli_usage(cli, err, "give --mark-unknown or --strict, not both");
    quern_model *model = NULL;
    struct pipeline pipeline = {.settings = settings,
                                .reading = PTHREAD_MUTEX_INITIALIZER,
                                .writing = PTHREAD_MUTEX_INITIALIZER,
                                .written = PTHREAD_COND_INITIALIZER,
                                .out = cli->out,
                                .err = err};
    const unsigned threads = cli->threads ? cli->threads : quern_default_threads();
    quern_status st;
    CLI_TRY(input_open_model(settings->model, &model, err));
    CLI_TRY(input_pairs_open(cli, &settings->input, settings->pairs, &pipeline.pairs, err));
    pipeline.model = model;
    cli_table_begin(cli->out, columns);
    CLI_TRY(run_lanes(&pipeline, threads < MOST_THREADS ? threads : MOST_THREADS, err));
    cli_table_end(cli->out);
    report_unknown_rows(cli, settings->pairs, pipeline.unknown);
done:
    input_pairs_close(pipeline.pairs);
    quern_model_close(model);
    return st;
}

const cli_command command_predict = {
    .name = "predict",
    .summary = "predict a value for each pair of a user and an item",
    .description =
        "Prints user, item and score for every row of PAIRS, in its order. Further columns, such "
        "as a rating, are ignored.\n"
        "Predicted ratings stay within the range of the training values. A row whose user or item "
        "the model lacks gets the mean plus the bias that is known, and such rows are counted on "
        "standard error.",
    .operands = (const cli_argument[]){{MODEL_OPERAND(struct settings)},
                                       {"PAIRS", CLI_INPUT, CLI_FIELD(struct settings, pairs),
                                        .help = "users and items, as text or .qrn"},
                                       {0}},
    .options =
        (const cli_argument[]){
            {"raw", CLI_FLAG, CLI_FIELD(struct settings, raw),
             .help = "print the unclipped scores that ranking uses"},
            {"mark-unknown", CLI_FLAG, CLI_FIELD(struct settings, mark_unknown),
             .help = "add a column that says what the model lacks: none, user, item or both"},
            {"strict", CLI_FLAG, CLI_FIELD(struct settings, strict),
             .help = "fail at the first user or item that the model lacks"},
            {0}},
    .groups = (const cli_group_use[]){{&input_text_group, offsetof(struct settings, input)}, {0}},
    .examples =
        (const cli_example[]){
            {"Score the pairs in a file", "quern predict model.qrn pairs.csv"},
            {"Score one pair", "echo 'alice,Lost Galaxy' | quern predict model.qrn -"},
            {0}},
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
