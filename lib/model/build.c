/* Writing a model's file in memory. */
#include "model/build.h"

#include "base/sizes.h"
#include "model/model.h"
#include "ratings/csr.h"

#include <stdlib.h>

/* Beyond the factors: the bias, the count, an id with its offset and slots, and a seen offset. */
enum { ROW_EXTRA_BYTES = 48, FIXED_BYTES = 1 << 16 };

static uint64_t size_hint(const struct quern_model_parts *parts)
{
    const struct quern_factors *factors = parts->factors;
    uint64_t rows = (uint64_t)factors->count[QUERN_USERS] + factors->count[QUERN_ITEMS];
    uint64_t bytes = FIXED_BYTES + rows * (factors->rank * sizeof(float) + ROW_EXTRA_BYTES);
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        bytes += quern_ratings_ids(parts->data, side)->bytes->count;
        if (parts->earlier) bytes += quern_model_ids(parts->earlier, side)->bytes->count;
    }
    if (parts->keep_seen) {
        bytes += quern_ratings_describe(parts->data)->count * sizeof(uint32_t);
        if (parts->earlier && parts->earlier->seen_items)
            bytes += parts->earlier->seen_items->count * sizeof(uint32_t);
    }
    return bytes + bytes / 1024; /* and the chunk table */
}

static quern_status write_ids(const struct quern_model_parts *parts, quern_side side,
                              struct quern_writer *writer, quern_error *err)
{
    const struct quern_ids *ids = quern_ratings_ids(parts->data, side);
    if (parts->factors->count[side] == ids->count) return quern_ids_copy(ids, writer, err);
    struct quern_id_list list = {0};
    quern_status st;
    QUERN_TRY(quern_id_list_add_from(&list, ids, NULL, err));
    QUERN_TRY(quern_id_list_add_from(&list, quern_model_ids(parts->earlier, side),
                                     parts->carried[side], err));
    st = quern_ids_write(&list, side, writer, err);
done:
    quern_id_list_clear(&list);
    return st;
}

static quern_status write_rows(const struct quern_model_parts *parts, quern_side side,
                               struct quern_writer *writer, quern_error *err)
{
    const struct quern_factors *factors = parts->factors;
    const struct quern_side_columns *names = &quern_model_columns[side];
    uint32_t count = factors->count[side];
    if (!quern_floats_finite(factors->rows[side], (size_t)count * factors->stride) ||
        !quern_floats_finite(factors->biases[side], count))
        return QUERN_FAIL(err, QUERN_EDIVERGED, "a factor or bias of the %ss is not finite",
                          quern_side_name(side));
    QUERN_CHECK(quern_writer_begin(writer, names->factors, QUERN_F32, QUERN_CODEC_NONE,
                                   QUERN_DEFAULT_CHUNK_BYTES, err));
    uint32_t run = factors->stride == factors->rank ? count : 1; /* rows with no padding between */
    for (uint32_t i = 0; i < count; i += run)
        QUERN_CHECK(quern_writer_append(writer, quern_factors_row(factors, side, i),
                                        (size_t)run * factors->rank * sizeof(float), err));
    QUERN_CHECK(
        quern_writer_array(writer, names->biases, QUERN_F32, factors->biases[side], count, err));
    return quern_writer_array(writer, names->counts, QUERN_U32, parts->counts[side], count, err);
}

/* ---- Seen items ---- */

struct seen {
    struct quern_lists lists; /* of the data */
    uint32_t *earlier_user;   /* for each new user; NULL if the earlier model stores no items */
    uint32_t *new_item;       /* for each earlier item */
    uint32_t *items;          /* of the user in hand */
    size_t capacity;
};

/* Sets *out to the new index of each of the earlier model's ids. */
static quern_status renumber(const struct quern_model_parts *parts, quern_side side, uint32_t **out,
                             quern_error *err)
{
    const struct quern_ids *earlier = quern_model_ids(parts->earlier, side);
    const struct quern_ids *present = quern_ratings_ids(parts->data, side);
    QUERN_CHECK(quern_ids_map(earlier, present, out, err));
    for (uint32_t i = 0, next = present->count; next < parts->factors->count[side]; i++)
        if (parts->carried[side][i]) (*out)[i] = next++;
    return QUERN_OK;
}

static quern_status match_earlier(const struct quern_model_parts *parts, struct seen *seen,
                                  quern_error *err)
{
    uint32_t *new_user = NULL, users = parts->factors->count[QUERN_USERS];
    quern_status st;
    QUERN_TRY(renumber(parts, QUERN_ITEMS, &seen->new_item, err));
    QUERN_TRY(renumber(parts, QUERN_USERS, &new_user, err));
    QUERN_TRY(QUERN_NEW(seen->earlier_user, users, err));
    for (uint32_t user = 0; user < users; user++)
        seen->earlier_user[user] = QUERN_NO_INDEX;
    for (uint32_t user = 0; user < parts->earlier->info.users; user++)
        if (new_user[user] != QUERN_NO_INDEX) seen->earlier_user[new_user[user]] = user;
done:
    quern_free(new_user);
    return st;
}

/* Leaves the user's distinct items, rising, in seen->items. */
static quern_status list_items(const struct quern_model_parts *parts, struct seen *seen,
                               uint32_t user, size_t *count, quern_error *err)
{
    struct quern_rated rated = quern_lists_at(&seen->lists, user);
    const uint32_t *earlier = NULL;
    size_t earlier_count = 0, total = 0;
    if (seen->earlier_user && seen->earlier_user[user] != QUERN_NO_INDEX)
        QUERN_CHECK(quern_model_seen(parts->earlier, seen->earlier_user[user], &earlier,
                                     &earlier_count, err));
    QUERN_CHECK(QUERN_RESERVE(seen->items, seen->capacity, rated.count + earlier_count + 1, err));
    uint32_t *items = seen->items;
    for (size_t i = 0; i < rated.count; i++)
        items[total++] = rated.others[i];
    for (size_t i = 0; i < earlier_count; i++)
        if (seen->new_item[earlier[i]] != QUERN_NO_INDEX)
            items[total++] = seen->new_item[earlier[i]];
    if (earlier_count) qsort(items, total, sizeof *items, quern_compare_indices);
    *count = 0;
    for (size_t i = 0; i < total; i++)
        if (i == 0 || items[i] != items[*count - 1]) items[(*count)++] = items[i];
    return QUERN_OK;
}

static quern_status write_seen(const struct quern_model_parts *parts, struct quern_writer *writer,
                               quern_error *err)
{
    const struct quern_lists_request request = {.data = parts->data,
                                                .side = QUERN_USERS,
                                                .progress = parts->progress,
                                                .progress_user = parts->progress_user};
    uint32_t users = parts->factors->count[QUERN_USERS];
    struct quern_workers *workers = NULL;
    struct seen seen = {0};
    uint64_t *offsets = NULL;
    quern_status st;
    QUERN_TRY(quern_workers_create(parts->threads, quern_ratings_describe(parts->data)->user_blocks,
                                   &workers, err));
    QUERN_TRY(quern_lists_gather(&seen.lists, &request, workers, err));
    if (parts->earlier && parts->earlier->info.has_seen)
        QUERN_TRY(match_earlier(parts, &seen, err));
    QUERN_TRY(QUERN_NEW(offsets, (uint64_t)users + 1, err));
    QUERN_TRY(quern_writer_begin(writer, QUERN_SEEN_ITEMS, QUERN_U32, QUERN_CODEC_NONE,
                                 QUERN_DEFAULT_CHUNK_BYTES, err));
    for (uint32_t user = 0; user < users; user++) {
        size_t count;
        QUERN_TRY(list_items(parts, &seen, user, &count, err));
        QUERN_TRY(quern_writer_append(writer, seen.items, count * sizeof *seen.items, err));
        offsets[user + 1] = offsets[user] + count;
    }
    st = quern_writer_array(writer, QUERN_SEEN_OFFSETS, QUERN_U64, offsets, users + 1ULL, err);
done:
    quern_workers_free(workers);
    quern_lists_release(&seen.lists);
    quern_free(seen.earlier_user);
    quern_free(seen.new_item);
    quern_free(seen.items);
    quern_free(offsets);
    return st;
}

static quern_status write_model(const struct quern_model_parts *parts, struct quern_writer *writer,
                                quern_error *err)
{
    QUERN_CHECK(quern_spec_write(parts->spec, writer, err));
    QUERN_CHECK(quern_writer_integer(writer, "stride", parts->factors->rank, err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        QUERN_CHECK(write_ids(parts, side, writer, err));
        QUERN_CHECK(write_rows(parts, side, writer, err));
    }
    if (parts->keep_seen) QUERN_CHECK(write_seen(parts, writer, err));
    if (parts->resume)
        QUERN_CHECK(quern_writer_array(writer, QUERN_RESUME, QUERN_F64, parts->resume,
                                       parts->resume_count, err));
    return quern_writer_finish(writer, err);
}

quern_status quern_model_build(const struct quern_model_parts *parts, quern_model **out,
                               quern_error *err)
{
    struct quern_writer *writer = NULL;
    quern_file *file;
    size_t size;
    quern_status st;
    *out = NULL;
    QUERN_TRY(quern_writer_create(QUERN_KIND_MODEL, NULL, size_hint(parts), &writer, err));
    quern_writer_watch(writer, parts->progress, parts->progress_user);
    QUERN_TRY(write_model(parts, writer, err));
    void *bytes = quern_writer_take(writer, &size);
    QUERN_TRY(quern_file_adopt(bytes, size, "the model", &file, err));
    st = quern_model_adopt(file, out, err);
done:
    quern_writer_free(writer);
    return st;
}
