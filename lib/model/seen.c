/* Writing each user's items into a model. */
#include "model/build.h"

#include "model/model.h"
#include "ratings/csr.h"

#include <stdlib.h>

struct seen {
    struct quern_csr csr; /* of the data */
    uint32_t
        *earlier_user;  /* for each user of the data; NULL if the earlier model stores no items */
    uint32_t *new_item; /* for each earlier item */
    uint32_t *items;    /* of the user in hand */
    size_t capacity;
};

/* Sets seen->new_item. */
static quern_status renumber_items(const struct quern_model_parts *parts, struct seen *seen,
                                   quern_error *err)
{
    const struct quern_ids *earlier = quern_model_ids(parts->earlier, QUERN_ITEMS);
    const struct quern_ids *present = quern_ratings_ids(parts->data, QUERN_ITEMS);
    QUERN_CHECK(quern_ids_map(earlier, present, &seen->new_item, err));
    for (uint32_t i = 0, next = present->count; i < earlier->count; i++)
        if (parts->carried[QUERN_ITEMS][i]) seen->new_item[i] = next++;
    return QUERN_OK;
}

/* Leaves the user's distinct items, rising, in seen->items. */
static quern_status list_items(const struct quern_model_parts *parts, struct seen *seen,
                               uint32_t user, uint32_t earlier_user, size_t *count,
                               quern_error *err)
{
    struct quern_csr_row rated = quern_csr_row(&seen->csr, user);
    const uint32_t *earlier = NULL;
    size_t earlier_count = 0, total = 0;
    if (seen->new_item && earlier_user != QUERN_NO_INDEX)
        QUERN_CHECK(quern_model_seen(parts->earlier, earlier_user, &earlier, &earlier_count, err));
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

quern_status quern_seen_write(const struct quern_model_parts *parts, struct quern_workers *workers,
                              struct quern_writer *writer, quern_error *err)
{
    const struct quern_csr_request request = {.data = parts->data,
                                              .sample = parts->sample,
                                              .wanted = parts->wanted_users,
                                              .progress = parts->progress,
                                              .progress_user = parts->progress_user};
    const struct quern_ids *ids = quern_ratings_ids(parts->data, QUERN_USERS);
    const uint32_t sources = quern_parts_sources(parts, QUERN_USERS);
    struct seen seen = {0};
    uint64_t *offsets = NULL, users = 0;
    quern_status st;
    QUERN_TRY(quern_csr_gather(&seen.csr, &request, workers, err));
    if (parts->earlier && parts->earlier->info.has_seen) {
        QUERN_TRY(renumber_items(parts, &seen, err));
        QUERN_TRY(quern_ids_map(ids, quern_model_ids(parts->earlier, QUERN_USERS),
                                &seen.earlier_user, err));
    }
    QUERN_TRY(QUERN_NEW(offsets, sources + 1ULL, err));
    QUERN_TRY(quern_writer_begin(writer, QUERN_SEEN_ITEMS, QUERN_U32, QUERN_CODEC_NONE,
                                 QUERN_DEFAULT_CHUNK_BYTES, err));
    for (uint32_t at = 0; at < sources; at++) {
        if (!quern_parts_keep(parts, QUERN_USERS, at)) continue;
        uint32_t earlier = at - ids->count;
        if (at < ids->count) earlier = seen.earlier_user ? seen.earlier_user[at] : QUERN_NO_INDEX;
        size_t count;
        QUERN_TRY(list_items(parts, &seen, at, earlier, &count, err));
        QUERN_TRY(quern_writer_append(writer, seen.items, count * sizeof *seen.items, err));
        offsets[users + 1] = offsets[users] + count;
        if (++users % QUERN_ROWS_PER_REPORT == 0 && seen.new_item)
            quern_file_drop_pages(parts->earlier->file);
    }
    st = quern_writer_array(writer, QUERN_SEEN_OFFSETS, QUERN_U64, offsets, users + 1, err);
done:
    quern_csr_release(&seen.csr);
    quern_free(seen.earlier_user);
    quern_free(seen.new_item);
    quern_free(seen.items);
    quern_free(offsets);
    return st;
}
