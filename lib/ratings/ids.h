/* The dictionary of user or item ids inside a ratings or model file: their bytes, their offsets and
 * a hash index. formats/ratings.md specifies it. */
#ifndef QUERN_RATINGS_IDS_H
#define QUERN_RATINGS_IDS_H

#include "base/alloc.h"
#include "container/reader.h"
#include "container/writer.h"

#include <quern/ratings.h>

/* A view that lasts as long as its file. Threads may share it, and reading allocates nothing. */
struct quern_ids {
    const struct quern_column *bytes, *offsets, *slots;
    uint32_t count;
    quern_side side;
};

/* Ids in memory, in the order of their indices. Zero it to start. */
struct quern_id_list {
    struct quern_buffer bytes;
    uint64_t *offsets; /* count + 1 of them, once there is an id */
    size_t capacity;
    uint32_t count;
    uint32_t *slots; /* NULL until it is indexed */
};

static inline quern_side quern_other_side(quern_side side)
{
    return side == QUERN_USERS ? QUERN_ITEMS : QUERN_USERS;
}

/* "user" or "item". */
const char *quern_side_name(quern_side side);

/* QUERN_EINVAL unless a caller's `side` is one. */
quern_status quern_check_side(quern_side side, quern_error *err);

uint64_t quern_id_hash(quern_id id);

/* Orders ids as memcmp() does, a prefix first. */
int quern_id_compare(quern_id a, quern_id b);

static inline bool quern_same_id(quern_id a, quern_id b)
{
    return a.length == b.length && quern_id_compare(a, b) == 0;
}

/* Takes the same time for any number of ids, none included. */
quern_status quern_ids_open(const quern_file *file, quern_side side, struct quern_ids *ids,
                            quern_error *err);

/* An index that does not exist is QUERN_EINVAL. */
quern_status quern_ids_check_index(const struct quern_ids *ids, uint64_t index, quern_error *err);
quern_status quern_ids_get(const struct quern_ids *ids, uint32_t index, quern_id *id,
                           quern_error *err);

/* *index is QUERN_NO_INDEX for an id that is absent. */
quern_status quern_ids_find(const struct quern_ids *ids, quern_id id, uint32_t *index,
                            quern_error *err);

/* Makes an array, for quern_free(), of each id of `from` as an index of `to` or QUERN_NO_INDEX. */
quern_status quern_ids_map(const struct quern_ids *from, const struct quern_ids *to, uint32_t **out,
                           quern_error *err);

/* Checks that the ids differ and that the index finds each. `progress` may be NULL. */
quern_status quern_ids_verify(const struct quern_ids *ids, quern_progress_fn progress, void *user,
                              quern_error *err);

/* Writes the same dictionary into another file. */
quern_status quern_ids_copy(const struct quern_ids *ids, struct quern_writer *writer,
                            quern_error *err);

/* Does the slow part of writing a complete list ahead of time, and fails as that does. */
quern_status quern_id_list_index(struct quern_id_list *list, quern_side side, quern_error *err);

/* Writes `list` as a dictionary. An id that occurs twice is QUERN_EINVAL. */
quern_status quern_ids_write(const struct quern_id_list *list, quern_side side,
                             struct quern_writer *writer, quern_error *err);

/* Appends a copy of `id`. */
quern_status quern_id_list_add(struct quern_id_list *list, quern_id id, quern_error *err);

/* Appends, in order, each id i of `ids` for which keep[i] holds, or all if `keep` is NULL. */
quern_status quern_id_list_add_from(struct quern_id_list *list, const struct quern_ids *ids,
                                    const bool *keep, quern_error *err);

/* Leaves the list empty. */
void quern_id_list_clear(struct quern_id_list *list);

static inline quern_id quern_id_list_at(const struct quern_id_list *list, uint32_t index)
{
    uint64_t start = list->offsets[index];
    return (quern_id){(const char *)list->bytes.data + start, list->offsets[index + 1] - start};
}

#endif
