/* Checking the grid of a ratings file, and decoding its chunks. */
#include "base/sizes.h"
#include "ratings/reader.h"

#include <inttypes.h>
#include <string.h>

enum { CHUNK_ROOM = QUERN_CHUNK_RATINGS + 64 };

static quern_status read_starts(const quern_ratings *ratings, quern_side side,
                                struct quern_grid *grid, quern_error *err)
{
    const void *view;
    const uint32_t blocks = (uint32_t)ratings->starts[side]->count - 1;
    QUERN_CHECK(quern_column_view(ratings->starts[side], 0, blocks + 1, &view, err));
    const uint32_t *starts = view;
    bool sound = starts[0] == 0 && starts[blocks] == ratings->ids[side].count;
    for (uint32_t block = 0; block < blocks; block++)
        sound &= starts[block] <= starts[block + 1];
    if (!sound)
        return QUERN_DAMAGED(ratings->file, err, "its blocks of %ss are out of order",
                             quern_side_name(side));
    grid->blocks[side] = blocks;
    grid->starts[side] = starts;
    return QUERN_OK;
}

quern_status quern_ratings_grid(const quern_ratings *ratings, struct quern_grid *grid,
                                quern_error *err)
{
    const void *view;
    const uint64_t tiles = ratings->tile_chunks->count - 1;
    QUERN_CHECK(read_starts(ratings, QUERN_USERS, grid, err));
    QUERN_CHECK(read_starts(ratings, QUERN_ITEMS, grid, err));
    QUERN_CHECK(quern_column_view(ratings->tile_chunks, 0, tiles + 1, &view, err));
    const uint64_t *chunks = view;
    bool sound = chunks[0] == 0 && chunks[tiles] == ratings->chunk_count;
    for (uint64_t tile = 0; tile < tiles; tile++)
        sound &= chunks[tile] <= chunks[tile + 1];
    if (!sound) return QUERN_DAMAGED(ratings->file, err, "its tiles are out of order");
    grid->tile_chunks = chunks;
    return QUERN_OK;
}

quern_status quern_chunk_init(struct quern_chunk *chunk, const quern_ratings *ratings, bool times,
                              quern_error *err)
{
    *chunk = (struct quern_chunk){0};
    QUERN_CHECK(QUERN_NEW_ALIGNED(chunk->users, CHUNK_ROOM, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(chunk->items, CHUNK_ROOM, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(chunk->values, CHUNK_ROOM, err));
    if (times && ratings->info.timed) QUERN_CHECK(QUERN_NEW_ALIGNED(chunk->times, CHUNK_ROOM, err));
    chunk->scratch = quern_alloc_aligned(QUERN_FIELD_BYTES, 1, err);
    return chunk->scratch ? QUERN_OK : QUERN_ENOMEM;
}

void quern_chunk_release(struct quern_chunk *chunk)
{
    quern_free(chunk->users);
    quern_free(chunk->items);
    quern_free(chunk->values);
    quern_free(chunk->times);
    quern_free(chunk->scratch);
    *chunk = (struct quern_chunk){0};
}

/* One chunk on its way from a file into arrays. */
struct decoding {
    const quern_ratings *ratings;
    struct quern_chunk *chunk;
    uint64_t index;
    uint32_t first[2], span[2]; /* the tile's indices, by side */
};

static quern_status bad_chunk(const struct decoding *d, enum quern_field field, const char *fault,
                              quern_error *err)
{
    return QUERN_DAMAGED(d->ratings->file, err, "the %s in chunk %" PRIu64 " are %s",
                         quern_field_column(field), d->index, fault);
}

/* A field is `prefix_size` bytes and then its runs. The first run that is read sets the chunk's
 * count, and the others must agree. The runs last until the next field is read. */
static quern_status read_field(const struct decoding *d, enum quern_field field, void *prefix,
                               size_t prefix_size, struct quern_packed_run *runs, int run_count,
                               quern_error *err)
{
    const void *data;
    size_t size;
    QUERN_CHECK(quern_column_chunk(d->ratings->fields[field], d->index, d->chunk->scratch,
                                   QUERN_FIELD_BYTES, &data, &size, err));
    if (size < prefix_size) return bad_chunk(d, field, "malformed", err);
    if (prefix_size) memcpy(prefix, data, prefix_size);
    const unsigned char *bytes = (const unsigned char *)data + prefix_size;
    size -= prefix_size;
    for (int r = 0; r < run_count; r++) {
        if (!quern_run_parse(&bytes, &size, &runs[r])) return bad_chunk(d, field, "malformed", err);
        const uint32_t count = runs[r].count;
        if (d->chunk->count == 0 && count <= QUERN_CHUNK_RATINGS) d->chunk->count = count;
        if (count == 0 || count != d->chunk->count)
            return bad_chunk(d, field, "too many or too few", err);
    }
    return size == 0 ? QUERN_OK : bad_chunk(d, field, "malformed", err);
}

/* Borrows the arrays of indices, which are decoded later. */
static quern_status decode_times(const struct decoding *d, quern_error *err)
{
    struct quern_time_scale scale;
    struct quern_packed_run halves[2];
    uint32_t *low = d->chunk->users, *high = d->chunk->items;
    QUERN_CHECK(read_field(d, QUERN_FIELD_TIMES, &scale, sizeof scale, halves, 2, err));
    quern_run_unpack(&halves[0], 0, low);
    quern_run_unpack(&halves[1], 0, high);
    const quern_ratings_info *info = &d->ratings->info;
    bool inside = true;
    for (uint32_t k = 0; k < halves[0].count; k++) {
        const uint64_t ticks = (uint64_t)high[k] << 32 | low[k];
        const int64_t time = (int64_t)((uint64_t)scale.first + ticks * scale.tick);
        inside &= (time >= info->first_time) & (time <= info->last_time);
        d->chunk->times[k] = time;
    }
    return inside ? QUERN_OK : bad_chunk(d, QUERN_FIELD_TIMES, "out of range", err);
}

/* Borrows the array of users likewise. */
static quern_status decode_values(const struct decoding *d, quern_error *err)
{
    struct quern_packed_run run;
    const quern_ratings *ratings = d->ratings;
    float *values = d->chunk->values;
    uint32_t *codes = d->chunk->users;
    QUERN_CHECK(read_field(d, QUERN_FIELD_VALUES, NULL, 0, &run, 1, err));
    const size_t count = run.count;
    const unsigned char *bytes = run.data;
    if (ratings->info.distinct_values == 0) {
        quern_run_unpack(&run, 0, codes);
        memcpy(values, codes, count * sizeof *values);
    } else if (run.bits == 4) {
#pragma GCC unroll 8
        for (size_t k = 0; k < (count + 1) / 2; k++)
            memcpy(&values[2 * k], ratings->value_pairs[bytes[k]], sizeof *ratings->value_pairs);
    } else {
        quern_run_unpack(&run, 0, codes);
        for (size_t k = 0; k < count; k++)
            values[k] = ratings->values[quern_min(codes[k], QUERN_MAX_CODED_VALUES)];
    }
    return QUERN_OK;
}

static quern_status decode_indices(const struct decoding *d, quern_error *err)
{
    struct quern_packed_run run;
    uint32_t first_user;
    QUERN_CHECK(read_field(d, QUERN_FIELD_USERS, &first_user, sizeof first_user, &run, 1, err));
    quern_run_accumulate(&run, d->first[QUERN_USERS] + first_user, d->chunk->users);
    QUERN_CHECK(read_field(d, QUERN_FIELD_ITEMS, NULL, 0, &run, 1, err));
    quern_run_unpack(&run, d->first[QUERN_ITEMS], d->chunk->items);
    return QUERN_OK;
}

/* Repeats the last rating up to a whole step, so that the checks vectorize and need no tail. */
static quern_status check_ranges(const struct decoding *d, quern_error *err)
{
    enum { STEP = 64 };
    uint32_t *users = d->chunk->users, *items = d->chunk->items;
    float *values = d->chunk->values;
    const size_t count = d->chunk->count, padded = (count + STEP - 1) / STEP * STEP;
    for (size_t k = count; k < padded; k++) {
        users[k] = users[k - 1];
        items[k] = items[k - 1];
        values[k] = values[k - 1];
    }
    const float min = d->ratings->info.min, max = d->ratings->info.max;
    unsigned bad_users = 0, bad_items = 0, bad_values = 0;
    for (size_t k = 0; k < padded; k++) {
        bad_users |= users[k] - d->first[QUERN_USERS] >= d->span[QUERN_USERS];
        bad_items |= items[k] - d->first[QUERN_ITEMS] >= d->span[QUERN_ITEMS];
        bad_values |= ((values[k] >= min) & (values[k] <= max)) ^ 1;
    }
    if (bad_users) return bad_chunk(d, QUERN_FIELD_USERS, "out of range", err);
    if (bad_items) return bad_chunk(d, QUERN_FIELD_ITEMS, "out of range", err);
    return bad_values ? bad_chunk(d, QUERN_FIELD_VALUES, "out of range", err) : QUERN_OK;
}

static void clamp_values(struct quern_chunk *chunk, float min, float max)
{
    for (uint32_t k = 0; k < chunk->count; k++) {
        const float value = chunk->values[k];
        chunk->values[k] = value < min ? min : value > max ? max : value;
    }
}

quern_status quern_chunk_decode(struct quern_chunk *chunk, const quern_ratings *ratings,
                                const struct quern_grid *grid, uint64_t tile, uint64_t index,
                                quern_error *err)
{
    const quern_ratings *stored = ratings->unclamped ? ratings->unclamped : ratings;
    struct decoding d = {.ratings = stored, .chunk = chunk, .index = index};
    const uint32_t columns = grid->blocks[QUERN_ITEMS];
    const uint32_t block[2] = {(uint32_t)tile / columns, (uint32_t)tile % columns};
    for (int side = 0; side < 2; side++) {
        d.first[side] = grid->starts[side][block[side]];
        d.span[side] = grid->starts[side][block[side] + 1] - d.first[side];
    }
    chunk->count = 0;
    if (chunk->times) QUERN_CHECK(decode_times(&d, err));
    QUERN_CHECK(decode_values(&d, err));
    QUERN_CHECK(decode_indices(&d, err));
    if (!atomic_load_explicit(&ratings->in_range[index], memory_order_relaxed)) {
        QUERN_CHECK(check_ranges(&d, err));
        atomic_store_explicit(&ratings->in_range[index], 1, memory_order_relaxed);
    }
    if (ratings->unclamped) clamp_values(chunk, ratings->info.min, ratings->info.max);
    return QUERN_OK;
}
