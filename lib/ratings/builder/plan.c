/* Choosing a grid, and dealing ids into blocks of nearly equal weight. */
#include "base/sizes.h"
#include "ratings/builder/job.h"

enum {
    USUAL_COLUMNS = 64, /* lets as many threads work without sharing a row of the model */
    MOST_COLUMNS = 128,
    USUAL_TILE = 2048, /* ratings */
    LEAST_TILE = 1000, /* below this, claiming a tile and missing the cache begin to show */
    BLOCK_ITEMS = 240, /* blocks vary a little, and up to 256 items need one byte each */
    BLOCK_USERS = 1250,
    HASH_BITS = 32
};

void quern_plan_shape(uint64_t ratings, const uint32_t ids[2], uint32_t blocks[2])
{
    uint64_t columns = 1;
    while (columns < USUAL_COLUMNS && 4 * columns * columns * USUAL_TILE <= ratings)
        columns *= 2;
    if (ids[QUERN_ITEMS] > USUAL_COLUMNS * BLOCK_ITEMS &&
        ratings >= (uint64_t)MOST_COLUMNS * MOST_COLUMNS * LEAST_TILE)
        columns = MOST_COLUMNS;

    /* The grid is a stack of squares. */
    const uint64_t wanted = (ids[QUERN_USERS] / columns + BLOCK_USERS / 2) / BLOCK_USERS;
    const uint64_t tiles = quern_min(ratings / LEAST_TILE, QUERN_MAX_TILES);
    const uint64_t squares = quern_max(1, quern_min(wanted, tiles / (columns * columns)));
    blocks[QUERN_USERS] = (uint32_t)(squares * columns);
    blocks[QUERN_ITEMS] = (uint32_t)columns;
}

/* One side being planned. A record's bits hold an id's number. */
struct dealing {
    struct quern_axis *axis;
    const quern_id *ids;
    const uint64_t *counts;
    size_t numbers;
    struct quern_records records, spare;
    uint32_t *by_hash;
};

static bool goes_before(const struct dealing *d, struct quern_record a, struct quern_record b)
{
    return a.key == b.key && quern_id_compare(d->ids[a.bits], d->ids[b.bits]) < 0;
}

/* An order that scatters similar ids, and is the same however they arrived. */
static quern_status order_by_hash(struct dealing *d, quern_error *err)
{
    struct quern_records *records = &d->records;
    QUERN_CHECK(QUERN_NEW_ALIGNED(d->by_hash, d->axis->ids, err));
    QUERN_CHECK(quern_records_reset(records, d->axis->ids, err));
    QUERN_CHECK(quern_records_reset(&d->spare, d->axis->ids, err));
    for (uint32_t number = 0; number < d->numbers; number++)
        if (d->counts[number] > 0)
            *quern_record_at(records, records->count++) = (struct quern_record){
                .key = quern_id_hash(d->ids[number]) >> (64 - HASH_BITS), .bits = number};
    quern_records_sort(records, &d->spare, HASH_BITS);

    struct quern_record *sorted = quern_record_at(records, 0);
    for (size_t k = 1; k < records->count; k++) {
        const struct quern_record record = sorted[k];
        size_t at = k;
        for (; at > 0 && goes_before(d, record, sorted[at - 1]); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = record;
    }
    for (size_t k = 0; k < records->count; k++)
        d->by_hash[k] = sorted[k].bits;
    return QUERN_OK;
}

/* Leaves each id's count, inverted, as its key. */
static quern_status order_heaviest_first(struct dealing *d, quern_error *err)
{
    uint64_t all = 0;
    (void)err;
    for (size_t k = 0; k < d->records.count; k++) {
        struct quern_record *record = quern_record_at(&d->records, k);
        all |= d->counts[record->bits];
        record->key = ~d->counts[record->bits];
    }
    quern_records_sort(&d->records, &d->spare, quern_bit_length(all));
    quern_records_release(&d->spare);
    return QUERN_OK;
}

/* Gives each id to the lightest block. A tournament finds it: node n holds the lesser of nodes 2n
 * and 2n + 1, and a leaf is a block's load above its number. */
static quern_status deal(struct dealing *d, quern_error *err)
{
    struct quern_axis *axis = d->axis;
    const unsigned bits = quern_bit_length(axis->blocks - 1);
    const size_t leaves = (size_t)1 << bits;
    uint64_t *nodes;
    QUERN_CHECK(QUERN_NEW(axis->starts, axis->blocks + 1, err));
    QUERN_CHECK(QUERN_NEW(axis->loads, axis->blocks, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(axis->places, d->numbers, err));
    QUERN_CHECK(QUERN_NEW(nodes, 2 * leaves, err));
    for (size_t block = 0; block < leaves; block++)
        nodes[leaves + block] = block < axis->blocks ? block : UINT64_MAX;
    for (size_t node = leaves - 1; node > 0; node--)
        nodes[node] = nodes[2 * node];

    for (size_t k = 0; k < d->records.count; k++) {
        const struct quern_record *record = quern_record_at(&d->records, k);
        const uint32_t block = (uint32_t)(nodes[1] & (leaves - 1));
        axis->places[record->bits].block = block;
        axis->loads[block] += ~record->key;
        axis->starts[block + 1]++;
        uint64_t least = nodes[leaves + block] = axis->loads[block] << bits | block;
        for (size_t node = leaves + block; node > 1; node /= 2)
            nodes[node / 2] = least = quern_min(least, nodes[node ^ 1]);
    }
    quern_free(nodes);
    return QUERN_OK;
}

/* On entry starts[block + 1] is the size of a block. */
static quern_status place_within_blocks(struct dealing *d, quern_error *err)
{
    struct quern_axis *axis = d->axis;
    uint32_t *placed, largest = 1;
    QUERN_CHECK(QUERN_NEW_ALIGNED(axis->numbers, axis->ids, err));
    QUERN_CHECK(QUERN_NEW(placed, axis->blocks, err));
    for (uint32_t block = 0; block < axis->blocks; block++) {
        largest = (uint32_t)quern_max(largest, axis->starts[block + 1]);
        axis->starts[block + 1] += axis->starts[block];
    }
    axis->local_bits = quern_bit_length(largest - 1);
    for (uint32_t k = 0; k < axis->ids; k++) {
        struct quern_place *place = &axis->places[d->by_hash[k]];
        place->local = placed[place->block]++;
        axis->numbers[axis->starts[place->block] + place->local] = d->by_hash[k];
    }
    quern_free(placed);
    return QUERN_OK;
}

/* Both sides take each stage together, and the caller may cancel between stages. */
static quern_status (*const stages[])(struct dealing *, quern_error *) = {
    order_by_hash, order_heaviest_first, deal, place_within_blocks};

struct planning {
    struct dealing sides[2];
    size_t stage;
};

static quern_status take_stage(void *context, uint64_t side, unsigned worker, quern_error *err)
{
    struct planning *planning = context;
    (void)worker;
    return stages[planning->stage](&planning->sides[side], err);
}

quern_status quern_job_plan(struct quern_job *job, quern_error *err)
{
    struct quern_grid_plan *plan = &job->plan;
    const struct quern_log *log = job->log;
    const uint32_t used[2] = {quern_log_used_ids(log, QUERN_USERS),
                              quern_log_used_ids(log, QUERN_ITEMS)};
    uint32_t blocks[2];
    struct planning planning = {0};
    quern_status st = QUERN_OK;
    quern_plan_shape(log->total, used, blocks);
    for (int side = 0; side < 2; side++) {
        plan->axes[side] = (struct quern_axis){.blocks = blocks[side], .ids = used[side]};
        planning.sides[side] = (struct dealing){.axis = &plan->axes[side],
                                                .ids = job->ids[side],
                                                .counts = log->counts[side],
                                                .numbers = log->ids[side],
                                                .records.stride = QUERN_PLAIN_RECORD,
                                                .spare.stride = QUERN_PLAIN_RECORD};
    }
    for (; planning.stage < QUERN_LENGTH(stages); planning.stage++) {
        QUERN_TRY(
            quern_job_report(job, 0, "placing ids", planning.stage, QUERN_LENGTH(stages), err));
        QUERN_TRY(quern_workers_for(job->workers, 2, take_stage, &planning, err));
    }
    if (quern_plan_keys(plan).column_shift + quern_bit_length(blocks[QUERN_ITEMS]) > 64)
        st = QUERN_FAIL(err, QUERN_ELIMIT, "the tiles would span too many users and items");
done:
    for (int side = 0; side < 2; side++) {
        quern_records_release(&planning.sides[side].records);
        quern_records_release(&planning.sides[side].spare);
        quern_free(planning.sides[side].by_hash);
    }
    return st;
}

void quern_plan_release(struct quern_grid_plan *plan)
{
    for (int side = 0; side < 2; side++) {
        quern_free(plan->axes[side].starts);
        quern_free(plan->axes[side].loads);
        quern_free(plan->axes[side].places);
        quern_free(plan->axes[side].numbers);
    }
    *plan = (struct quern_grid_plan){0};
}
