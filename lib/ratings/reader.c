/* Opening ratings files, and looking up their ids. */
#include "ratings/reader.h"

#include "base/sizes.h"

#include <float.h>
#include <math.h>

static quern_status read_statistics(const quern_file *file, quern_ratings_info *info,
                                    quern_error *err)
{
    double min, max;
    QUERN_CHECK(quern_file_real(file, "min", &min, err));
    QUERN_CHECK(quern_file_real(file, "max", &max, err));
    QUERN_CHECK(quern_file_real(file, "mean", &info->mean, err));
    QUERN_CHECK(quern_file_real(file, "deviation", &info->deviation, err));
    if (min < -FLT_MAX || max > FLT_MAX || info->mean < min || info->mean > max ||
        info->deviation < 0 || info->deviation > max - min)
        return QUERN_DAMAGED(file, err, "the statistics of its values are impossible");
    info->min = (float)min;
    info->max = (float)max;
    if (!info->timed) return QUERN_OK;
    QUERN_CHECK(
        quern_file_integer(file, "first_time", INT64_MIN, INT64_MAX, &info->first_time, err));
    return quern_file_integer(file, "last_time", info->first_time, INT64_MAX, &info->last_time,
                              err);
}

static quern_status read_properties(quern_ratings *ratings, quern_error *err)
{
    const quern_file *file = ratings->file;
    const uint64_t most = quern_mul(ratings->chunk_count, QUERN_CHUNK_RATINGS);
    int64_t count, repeats, implicit;
    QUERN_CHECK(
        quern_file_integer(file, "ratings", 1, (int64_t)quern_min(most, INT64_MAX), &count, err));
    QUERN_CHECK(quern_file_integer(file, "repeats", 0, count - 1, &repeats, err));
    QUERN_CHECK(quern_file_integer(file, "implicit", 0, 1, &implicit, err));
    ratings->info.count = (uint64_t)count;
    ratings->info.repeats = (uint64_t)repeats;
    ratings->info.implicit = implicit;
    ratings->info.merged = quern_file_has_property(file, "merged");
    return read_statistics(file, &ratings->info, err);
}

static quern_status find_fields(quern_ratings *ratings, quern_error *err)
{
    const quern_file *file = ratings->file;
    ratings->info.timed = quern_file_has_property(file, "first_time") ||
                          quern_file_find(file, quern_field_column(QUERN_FIELD_TIMES));
    for (int field = 0; field < QUERN_FIELD_TIMES + ratings->info.timed; field++) {
        QUERN_CHECK(quern_file_column(file, quern_field_column((enum quern_field)field), QUERN_U8,
                                      QUERN_ANY_COUNT, &ratings->fields[field], err));
        if (ratings->fields[field]->entry.chunk_count != ratings->fields[0]->entry.chunk_count)
            return QUERN_DAMAGED(file, err, "its columns of ratings differ in length");
    }
    ratings->chunk_count = ratings->fields[0]->entry.chunk_count;
    ratings->info.codec = ratings->fields[0]->entry.codec;
    return QUERN_OK;
}

static quern_status find_side(quern_ratings *ratings, quern_side side, quern_error *err)
{
    const quern_file *file = ratings->file;
    QUERN_CHECK(quern_ids_open(file, side, &ratings->ids[side], err));
    const uint32_t count = ratings->ids[side].count;
    if (count == 0 || count > ratings->info.count)
        return QUERN_DAMAGED(file, err, "its number of %ss is impossible", quern_side_name(side));
    QUERN_CHECK(quern_file_column(file, quern_counts_column(side), QUERN_U32, count,
                                  &ratings->counts[side], err));
    return quern_file_column(file, quern_starts_column(side), QUERN_U32, QUERN_ANY_COUNT,
                             &ratings->starts[side], err);
}

static quern_status find_grid(quern_ratings *ratings, quern_error *err)
{
    const uint64_t rows = ratings->starts[QUERN_USERS]->count - 1;
    const uint64_t columns = ratings->starts[QUERN_ITEMS]->count - 1;
    const uint64_t tiles = quern_mul(rows, columns);
    if (tiles == 0 || tiles > QUERN_MAX_TILES || columns > QUERN_MAX_ITEM_BLOCKS ||
        (columns & (columns - 1)) != 0 || rows % columns != 0)
        return QUERN_DAMAGED(ratings->file, err, "the shape of its grid is impossible");
    ratings->info.user_blocks = (uint32_t)rows;
    ratings->info.item_blocks = (uint32_t)columns;
    return quern_file_column(ratings->file, "tile_chunks", QUERN_U64, tiles + 1,
                             &ratings->tile_chunks, err);
}

static quern_status read_value_table(quern_ratings *ratings, quern_error *err)
{
    const struct quern_column *column;
    const void *view;
    QUERN_CHECK(
        quern_file_column(ratings->file, "value_table", QUERN_F32, QUERN_ANY_COUNT, &column, err));
    if (column->count > QUERN_MAX_CODED_VALUES)
        return QUERN_DAMAGED(ratings->file, err, "its table of values is too long");
    QUERN_CHECK(quern_column_view(column, 0, column->count, &view, err));
    const float *table = view;
    ratings->info.distinct_values = (uint32_t)column->count;
    for (size_t code = 0; code < QUERN_LENGTH(ratings->values); code++)
        ratings->values[code] = code < column->count ? table[code] : NAN;
    for (size_t byte = 0; byte < QUERN_LENGTH(ratings->value_pairs); byte++) {
        ratings->value_pairs[byte][0] = ratings->values[byte & 15];
        ratings->value_pairs[byte][1] = ratings->values[byte >> 4];
    }
    return QUERN_OK;
}

static quern_status read_directory(quern_ratings *ratings, quern_error *err)
{
    QUERN_CHECK(quern_file_expect(ratings->file, QUERN_KIND_RATINGS, err));
    QUERN_CHECK(find_fields(ratings, err));
    QUERN_CHECK(read_properties(ratings, err));
    QUERN_CHECK(find_side(ratings, QUERN_USERS, err));
    QUERN_CHECK(find_side(ratings, QUERN_ITEMS, err));
    QUERN_CHECK(find_grid(ratings, err));
    QUERN_CHECK(read_value_table(ratings, err));
    ratings->info.size = sizeof ratings->info;
    ratings->info.users = ratings->ids[QUERN_USERS].count;
    ratings->info.items = ratings->ids[QUERN_ITEMS].count;
    return QUERN_NEW(ratings->in_range, ratings->chunk_count, err);
}

quern_status quern_ratings_adopt(quern_file *file, quern_ratings **out, quern_error *err)
{
    quern_ratings *ratings;
    *out = NULL;
    quern_status st = QUERN_NEW(ratings, 1, err);
    if (st != QUERN_OK) {
        quern_file_close(file);
        return st;
    }
    ratings->file = file;
    st = read_directory(ratings, err);
    if (st == QUERN_OK && file->verified)
        st = quern_ratings_verify_contents(ratings, NULL, NULL, err);
    if (st == QUERN_OK)
        *out = ratings;
    else
        quern_ratings_close(ratings);
    return st;
}

quern_status quern_ratings_open(const char *path, const quern_open_options *options,
                                quern_ratings **out, quern_error *err)
{
    quern_file *file;
    *out = NULL;
    QUERN_CHECK(quern_file_open(path, options, &file, err));
    return quern_ratings_adopt(file, out, err);
}

quern_status quern_ratings_open_memory(const void *data, size_t size,
                                       const quern_open_options *options, quern_ratings **out,
                                       quern_error *err)
{
    quern_file *file;
    *out = NULL;
    QUERN_CHECK(quern_file_open_memory(data, size, options, &file, err));
    return quern_ratings_adopt(file, out, err);
}

void quern_ratings_close(quern_ratings *ratings)
{
    if (!ratings) return;
    quern_file_close(ratings->file);
    quern_free((void *)ratings->in_range);
    quern_free(ratings);
}

quern_status quern_ratings_save(const quern_ratings *ratings, const char *path, quern_error *err)
{
    return quern_file_save(ratings->file, path, NULL, NULL, err);
}

const quern_file *quern_ratings_file(const quern_ratings *ratings)
{
    return ratings->file;
}

const quern_ratings_info *quern_ratings_describe(const quern_ratings *ratings)
{
    return &ratings->info;
}

const struct quern_ids *quern_ratings_ids(const quern_ratings *ratings, quern_side side)
{
    return &ratings->ids[side];
}

quern_status quern_ratings_id(const quern_ratings *ratings, quern_side side, uint32_t index,
                              quern_id *id, quern_error *err)
{
    QUERN_CHECK(quern_check_side(side, err));
    return quern_ids_get(&ratings->ids[side], index, id, err);
}

quern_status quern_ratings_find(const quern_ratings *ratings, quern_side side, quern_id id,
                                uint32_t *index, quern_error *err)
{
    QUERN_CHECK(quern_check_side(side, err));
    return quern_ids_find(&ratings->ids[side], id, index, err);
}

quern_status quern_ratings_count(const quern_ratings *ratings, quern_side side, uint32_t index,
                                 uint64_t *count, quern_error *err)
{
    const void *view;
    QUERN_CHECK(quern_check_side(side, err));
    QUERN_CHECK(quern_ids_check_index(&ratings->ids[side], index, err));
    QUERN_CHECK(quern_column_view(ratings->counts[side], index, 1, &view, err));
    *count = *(const uint32_t *)view;
    return QUERN_OK;
}

quern_status quern_ratings_counts(const quern_ratings *ratings, quern_side side,
                                  const uint32_t **counts, quern_error *err)
{
    const void *view;
    QUERN_CHECK(quern_column_view(ratings->counts[side], 0, ratings->ids[side].count, &view, err));
    const uint32_t *stored = view;
    uint64_t total = 0;
    bool unused = false, saturated = false;
    for (uint32_t i = 0; i < ratings->ids[side].count; i++) {
        total += stored[i];
        unused |= stored[i] == 0;
        saturated |= stored[i] == UINT32_MAX;
    }
    if (unused || total > ratings->info.count || (total < ratings->info.count && !saturated))
        return QUERN_DAMAGED(ratings->file, err, "its counts by %s do not add up",
                             quern_side_name(side));
    *counts = stored;
    return QUERN_OK;
}
