/* Reading and writing id dictionaries. */
#include "ratings/ids.h"

#include "base/sizes.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* Half the slots are empty, so a search looks at about two. */
enum { SLOTS_PER_ID = 2 };

/* A large index misses the cache, so a slot is fetched this many ids before it is filled. */
enum { LOOK_AHEAD = 8 };

static const struct {
    const char *bytes, *offsets, *slots;
} column_names[2] = {{"user_id_bytes", "user_id_offsets", "user_id_slots"},
                     {"item_id_bytes", "item_id_offsets", "item_id_slots"}};

const char *quern_side_name(quern_side side)
{
    return side == QUERN_USERS ? "user" : "item";
}

quern_status quern_check_side(quern_side side, quern_error *err)
{
    if (side == QUERN_USERS || side == QUERN_ITEMS) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL, "the side must be QUERN_USERS or QUERN_ITEMS");
}

uint64_t quern_id_hash(quern_id id)
{
    return XXH3_64bits(id.bytes, id.length);
}

int quern_id_compare(quern_id a, quern_id b)
{
    size_t common = quern_min(a.length, b.length);
    int order = common ? memcmp(a.bytes, b.bytes, common) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* From the low half of the hash, since the high half decides the order of ids in a block. */
static uint64_t first_slot(quern_id id, uint64_t slots)
{
    return (quern_id_hash(id) & UINT32_MAX) * slots >> 32;
}

static uint64_t next_slot(uint64_t slot, uint64_t slots)
{
    return slot + 1 < slots ? slot + 1 : 0;
}

quern_status quern_ids_open(const quern_file *file, quern_side side, struct quern_ids *ids,
                            quern_error *err)
{
    *ids = (struct quern_ids){.side = side};
    QUERN_CHECK(quern_file_column(file, column_names[side].bytes, QUERN_U8, QUERN_ANY_COUNT,
                                  &ids->bytes, err));
    QUERN_CHECK(quern_file_column(file, column_names[side].offsets, QUERN_U64, QUERN_ANY_COUNT,
                                  &ids->offsets, err));
    uint64_t count = ids->offsets->count - 1;
    if (count > QUERN_ID_MAX_COUNT)
        return QUERN_DAMAGED(file, err, "its number of %ss is impossible", quern_side_name(side));
    ids->count = (uint32_t)count;
    return quern_file_column(file, column_names[side].slots, QUERN_U32, count * SLOTS_PER_ID,
                             &ids->slots, err);
}

quern_status quern_ids_check_index(const struct quern_ids *ids, uint64_t index, quern_error *err)
{
    if (index < ids->count) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL, "%s has no %s with index %" PRIu64,
                      quern_file_name(ids->bytes->file), quern_side_name(ids->side), index);
}

quern_status quern_ids_get(const struct quern_ids *ids, uint32_t index, quern_id *id,
                           quern_error *err)
{
    const void *view;
    QUERN_CHECK(quern_ids_check_index(ids, index, err));
    QUERN_CHECK(quern_column_view(ids->offsets, index, 2, &view, err));
    const uint64_t *offsets = view;
    uint64_t length = offsets[1] - offsets[0];
    if (length > QUERN_ID_MAX_LENGTH)
        return QUERN_DAMAGED(ids->bytes->file, err, "the id of %s %" PRIu32 " is too long",
                             quern_side_name(ids->side), index);
    QUERN_CHECK(quern_column_view(ids->bytes, offsets[0], length, &view, err));
    *id = (quern_id){length ? view : "", length};
    return QUERN_OK;
}

static quern_status bad_index(const struct quern_ids *ids, quern_error *err)
{
    return QUERN_DAMAGED(ids->bytes->file, err, "its index of %s ids does not match the ids",
                         quern_side_name(ids->side));
}

quern_status quern_ids_find(const struct quern_ids *ids, quern_id id, uint32_t *index,
                            quern_error *err)
{
    *index = QUERN_NO_INDEX;
    if (ids->count == 0) return QUERN_OK;
    uint64_t slots = ids->slots->count, slot = first_slot(id, slots);
    for (uint64_t tried = 0; tried <= ids->count; tried++, slot = next_slot(slot, slots)) {
        const void *view;
        QUERN_CHECK(quern_column_view(ids->slots, slot, 1, &view, err));
        uint32_t candidate = *(const uint32_t *)view;
        if (candidate == QUERN_NO_INDEX) return QUERN_OK;
        if (candidate >= ids->count) break;
        quern_id stored;
        QUERN_CHECK(quern_ids_get(ids, candidate, &stored, err));
        if (quern_same_id(stored, id)) {
            *index = candidate;
            return QUERN_OK;
        }
    }
    return bad_index(ids, err);
}

quern_status quern_ids_map(const struct quern_ids *from, const struct quern_ids *to, uint32_t **out,
                           quern_error *err)
{
    uint32_t *map;
    quern_status st = QUERN_OK;
    *out = NULL;
    QUERN_CHECK(QUERN_NEW(map, from->count, err));
    for (uint32_t i = 0; i < from->count; i++) {
        quern_id id;
        QUERN_TRY(quern_ids_get(from, i, &id, err));
        QUERN_TRY(quern_ids_find(to, id, &map[i], err));
    }
    *out = map;
    map = NULL;
done:
    quern_free(map);
    return st;
}

static quern_status verify_span(const struct quern_ids *ids, quern_error *err)
{
    const void *first, *last;
    QUERN_CHECK(quern_column_view(ids->offsets, 0, 1, &first, err));
    QUERN_CHECK(quern_column_view(ids->offsets, ids->count, 1, &last, err));
    if (*(const uint64_t *)first == 0 && *(const uint64_t *)last == ids->bytes->count)
        return QUERN_OK;
    return QUERN_DAMAGED(ids->bytes->file, err, "the offsets of its %s ids do not span them",
                         quern_side_name(ids->side));
}

quern_status quern_ids_verify(const struct quern_ids *ids, quern_progress_fn progress, void *user,
                              quern_error *err)
{
    enum { IDS_PER_REPORT = 1 << 14 };
    uint64_t used_slots = 0;
    QUERN_CHECK(verify_span(ids, err));
    for (uint32_t i = 0; i < ids->count; i++) {
        const void *slots;
        quern_id id;
        uint32_t found;
        if (i % IDS_PER_REPORT == 0)
            QUERN_CHECK(quern_report(progress, user, "checking ids", i, ids->count, err));
        QUERN_CHECK(
            quern_column_view(ids->slots, (uint64_t)i * SLOTS_PER_ID, SLOTS_PER_ID, &slots, err));
        for (int k = 0; k < SLOTS_PER_ID; k++)
            used_slots += ((const uint32_t *)slots)[k] != QUERN_NO_INDEX;
        QUERN_CHECK(quern_ids_get(ids, i, &id, err));
        QUERN_CHECK(quern_ids_find(ids, id, &found, err));
        if (found != i) return bad_index(ids, err);
    }
    return used_slots == ids->count ? QUERN_OK : bad_index(ids, err);
}

static quern_status copy_column(const struct quern_column *column, const char *name,
                                struct quern_writer *writer, quern_error *err)
{
    const void *view;
    QUERN_CHECK(quern_column_view(column, 0, column->count, &view, err));
    return quern_writer_array(writer, name, column->entry.type, view, column->count, err);
}

quern_status quern_ids_copy(const struct quern_ids *ids, struct quern_writer *writer,
                            quern_error *err)
{
    QUERN_CHECK(copy_column(ids->bytes, column_names[ids->side].bytes, writer, err));
    QUERN_CHECK(copy_column(ids->offsets, column_names[ids->side].offsets, writer, err));
    return copy_column(ids->slots, column_names[ids->side].slots, writer, err);
}

quern_status quern_id_list_index(struct quern_id_list *list, quern_side side, quern_error *err)
{
    const uint64_t count = (uint64_t)list->count * SLOTS_PER_ID;
    QUERN_CHECK(QUERN_NEW_ALIGNED(list->slots, count, err));
    uint32_t *slots = list->slots;
    memset(slots, 0xff, count * sizeof *slots);
    for (uint32_t i = 0; i < list->count; i++) {
        if (i + LOOK_AHEAD < list->count)
            __builtin_prefetch(&slots[first_slot(quern_id_list_at(list, i + LOOK_AHEAD), count)]);
        quern_id id = quern_id_list_at(list, i);
        uint64_t slot = first_slot(id, count);
        for (; slots[slot] != QUERN_NO_INDEX; slot = next_slot(slot, count))
            if (quern_same_id(quern_id_list_at(list, slots[slot]), id))
                return QUERN_FAIL(err, QUERN_EINVAL, "%s '%s' is listed twice",
                                  quern_side_name(side), quern_quote(id.bytes, id.length).text);
        slots[slot] = i;
    }
    return QUERN_OK;
}

quern_status quern_ids_write(const struct quern_id_list *list, quern_side side,
                             struct quern_writer *writer, quern_error *err)
{
    static const uint64_t no_offsets[1] = {0};
    struct quern_id_list indexed = *list;
    quern_status st;
    if (!list->slots) QUERN_TRY(quern_id_list_index(&indexed, side, err));
    QUERN_TRY(quern_writer_array(writer, column_names[side].bytes, QUERN_U8, list->bytes.data,
                                 list->bytes.size, err));
    QUERN_TRY(quern_writer_array(writer, column_names[side].offsets, QUERN_U64,
                                 list->count ? list->offsets : no_offsets, list->count + 1, err));
    st = quern_writer_array(writer, column_names[side].slots, QUERN_U32, indexed.slots,
                            (uint64_t)list->count * SLOTS_PER_ID, err);
done:
    if (!list->slots) quern_free(indexed.slots);
    return st;
}

quern_status quern_id_list_add(struct quern_id_list *list, quern_id id, quern_error *err)
{
    if (id.length > QUERN_ID_MAX_LENGTH)
        return QUERN_FAIL(err, QUERN_ELIMIT, "the id '%s' is longer than the limit of %d bytes",
                          quern_quote(id.bytes, id.length).text, QUERN_ID_MAX_LENGTH);
    if (list->count == QUERN_ID_MAX_COUNT)
        return QUERN_FAIL(err, QUERN_ELIMIT, "a file holds at most %d users and as many items",
                          QUERN_ID_MAX_COUNT);
    QUERN_CHECK(QUERN_RESERVE(list->offsets, list->capacity, (uint64_t)list->count + 2, err));
    /* The spare byte gives even an empty id somewhere to point. */
    QUERN_CHECK(QUERN_RESERVE(list->bytes.data, list->bytes.capacity,
                              list->bytes.size + id.length + 1, err));
    list->offsets[list->count] = list->bytes.size;
    if (id.length) memcpy(list->bytes.data + list->bytes.size, id.bytes, id.length);
    list->bytes.size += id.length;
    list->offsets[++list->count] = list->bytes.size;
    return QUERN_OK;
}

quern_status quern_id_list_add_from(struct quern_id_list *list, const struct quern_ids *ids,
                                    const bool *keep, quern_error *err)
{
    for (uint32_t i = 0; i < ids->count; i++) {
        quern_id id;
        if (keep && !keep[i]) continue;
        QUERN_CHECK(quern_ids_get(ids, i, &id, err));
        QUERN_CHECK(quern_id_list_add(list, id, err));
    }
    return QUERN_OK;
}

void quern_id_list_clear(struct quern_id_list *list)
{
    quern_free(list->bytes.data);
    quern_free(list->offsets);
    quern_free(list->slots);
    *list = (struct quern_id_list){0};
}
