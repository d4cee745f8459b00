/* A hash table of ids that is searched without a lock and added to under one. A table that has been
 * outgrown is kept, since a thread may still be searching it; what that thread misses there, it
 * finds when it comes to add it. */
#include "ratings/builder/interner.h"

#include "base/sizes.h"
#include "ratings/ids.h"

#include <pthread.h>
#include <string.h>

enum { SHORT_ID = 7, FIRST_TABLE_BITS = 10, SLAB_BYTES = 256 * 1024 };

/* Smaller tables are kept emptier: there a collision costs more than a cache miss. */
enum { SPARSE_TABLE_BITS = 17 };

/* A short id is its own key, with its length plus one in the top byte. The key of a long id is its
 * hash with the top bit set. No key is 0. */
#define LONG_KEY (UINT64_C(1) << 63)

struct long_id {
    uint32_t number, length;
    char bytes[];
};

struct slot {
    _Atomic uint64_t key; /* stored last */
    union {
        uint32_t number;
        const struct long_id *entry;
    };
};

struct table {
    struct table *outgrown;
    unsigned bits;
    _Alignas(16) struct slot slots[];
};

/* Holds the bytes of ids, which never move. */
struct slab {
    struct slab *earlier;
    size_t used;
    char bytes[SLAB_BYTES];
};

struct quern_interner {
    struct table *_Atomic table;
    quern_side side;
    pthread_mutex_t lock; /* for adding, and for all below */
    struct slab *slab;
    quern_id *ids;
    size_t count, capacity;
};

static inline uint64_t key_of(quern_id id)
{
    const unsigned char *bytes = (const unsigned char *)id.bytes;
    const uint64_t length = id.length, tag = (length + 1) << 56;
    if (length > SHORT_ID) return quern_id_hash(id) | LONG_KEY;
    if (length >= 4) {
        uint32_t head, tail;
        memcpy(&head, bytes, sizeof head);
        memcpy(&tail, bytes + length - sizeof tail, sizeof tail);
        return tag | head | (uint64_t)tail << 8 * (length - sizeof tail);
    }
    if (length == 0) return tag;
    return tag | bytes[0] | (uint64_t)bytes[length / 2] << 8 | (uint64_t)bytes[length - 1] << 16;
}

static inline size_t home_of(uint64_t key, unsigned bits)
{
    key *= 0x9e3779b97f4a7c15U;
    return (key ^ key >> 32) * 0xbf58476d1ce4e5b9U >> (64 - bits);
}

static inline bool spells(const char *bytes, size_t length, const quern_id *id)
{
    return length == id->length && memcmp(bytes, id->bytes, length) == 0;
}

static inline uint32_t find(const struct table *table, size_t home, uint64_t key,
                            const quern_id *id)
{
    for (size_t at = home;; at = (at + 1) & (((size_t)1 << table->bits) - 1)) {
        const struct slot *slot = &table->slots[at];
        const uint64_t found = atomic_load_explicit(&slot->key, memory_order_acquire);
        if (found == key) {
            if (!(key & LONG_KEY)) return slot->number;
            if (spells(slot->entry->bytes, slot->entry->length, id)) return slot->entry->number;
        }
        if (found == 0) return QUERN_NO_INDEX;
    }
}

static struct slot *free_slot(struct table *table, uint64_t key)
{
    size_t at = home_of(key, table->bits);
    while (atomic_load_explicit(&table->slots[at].key, memory_order_relaxed) != 0)
        at = (at + 1) & (((size_t)1 << table->bits) - 1);
    return &table->slots[at];
}

static void fill_slot(struct table *table, uint64_t key, const struct slot *contents)
{
    struct slot *slot = free_slot(table, key);
    if (key & LONG_KEY)
        slot->entry = contents->entry;
    else
        slot->number = contents->number;
    atomic_store_explicit(&slot->key, key, memory_order_release);
}

static quern_status grow_table(struct quern_interner *interner, quern_error *err)
{
    struct table *old = atomic_load(&interner->table);
    const unsigned bits = old ? old->bits + 1 : FIRST_TABLE_BITS;
    const size_t size = sizeof *old + (sizeof(struct slot) << bits);
    if (bits > 2 * FIRST_TABLE_BITS)
        QUERN_CHECK(quern_require_memory(2 * size, "the table of ids", err));
    struct table *table = quern_alloc_aligned(size, 1, err);
    if (!table) return QUERN_ENOMEM;
    memset(table, 0, size);
    table->outgrown = old;
    table->bits = bits;
    for (size_t at = 0; old && at < (size_t)1 << old->bits; at++) {
        const uint64_t key = atomic_load_explicit(&old->slots[at].key, memory_order_relaxed);
        if (key != 0) fill_slot(table, key, &old->slots[at]);
    }
    atomic_store(&interner->table, table);
    return QUERN_OK;
}

/* `size` bytes that are aligned for a struct long_id, or NULL. */
static void *slab_room(struct quern_interner *interner, size_t size, quern_error *err)
{
    if (!interner->slab || interner->slab->used + size > SLAB_BYTES) {
        struct slab *slab;
        if (QUERN_NEW_ALIGNED(slab, 1, err) != QUERN_OK) return NULL;
        slab->earlier = interner->slab;
        slab->used = 0;
        interner->slab = slab;
    }
    void *room = interner->slab->bytes + interner->slab->used;
    interner->slab->used += quern_round_up(size, _Alignof(struct long_id));
    return room;
}

static quern_status add(struct quern_interner *interner, uint64_t key, quern_id id,
                        quern_error *err)
{
    if (interner->count == QUERN_ID_MAX_COUNT)
        return QUERN_FAIL(err, QUERN_ELIMIT, "a file holds at most %d %ss", QUERN_ID_MAX_COUNT,
                          quern_side_name(interner->side));
    const unsigned bits = atomic_load(&interner->table)->bits;
    const size_t slots_per_id = bits < SPARSE_TABLE_BITS ? 4 : 2;
    if (slots_per_id * interner->count >> bits) QUERN_CHECK(grow_table(interner, err));
    QUERN_CHECK(QUERN_RESERVE(interner->ids, interner->capacity, interner->count + 1, err));
    const size_t header = key & LONG_KEY ? sizeof(struct long_id) : 0;
    void *room = slab_room(interner, header + id.length, err);
    if (!room) return QUERN_ENOMEM;

    struct slot contents = {.number = (uint32_t)interner->count};
    if (key & LONG_KEY) {
        *(struct long_id *)room = (struct long_id){contents.number, (uint32_t)id.length};
        contents.entry = room;
    }
    char *bytes = (char *)room + header;
    if (id.length) memcpy(bytes, id.bytes, id.length);
    interner->ids[interner->count++] = (quern_id){bytes, id.length};
    fill_slot(atomic_load(&interner->table), key, &contents);
    return QUERN_OK;
}

struct batch {
    const quern_id *ids;
    size_t count;
    uint64_t keys[QUERN_INTERN_BATCH];
    size_t homes[QUERN_INTERN_BATCH];
};

/* Input is usually grouped by one side, and an id that repeats need not be looked up again. */
static inline bool repeats(const struct batch *batch, size_t row)
{
    return row > 0 && batch->keys[row] == batch->keys[row - 1] && !(batch->keys[row] & LONG_KEY);
}

/* Returns whether all were found. The slots are fetched first, so their cache misses overlap. */
static bool find_all(const struct table *table, struct batch *batch, uint32_t *numbers)
{
    const quern_id *ids = batch->ids;
    const size_t count = batch->count;
    const unsigned bits = table->bits;
    for (size_t row = 0; row < count; row++) {
        batch->keys[row] = key_of(ids[row]);
        if (repeats(batch, row)) continue;
        batch->homes[row] = home_of(batch->keys[row], bits);
        __builtin_prefetch(&table->slots[batch->homes[row]]);
    }
    uint32_t number = 0, all = 0;
    for (size_t row = 0; row < count; row++) {
        if (!repeats(batch, row))
            number = find(table, batch->homes[row], batch->keys[row], &ids[row]);
        all |= numbers[row] = number;
    }
    return all != QUERN_NO_INDEX; /* no number has the top bit */
}

static quern_status add_missing(struct quern_interner *interner, const struct batch *batch,
                                uint32_t *numbers, quern_error *err)
{
    quern_status st = QUERN_OK;
    pthread_mutex_lock(&interner->lock);
    for (size_t row = 0; row < batch->count; row++) {
        if (repeats(batch, row)) numbers[row] = numbers[row - 1];
        if (numbers[row] != QUERN_NO_INDEX) continue;
        const struct table *table = atomic_load(&interner->table);
        const uint64_t key = batch->keys[row];
        numbers[row] = find(table, home_of(key, table->bits), key, &batch->ids[row]);
        if (numbers[row] != QUERN_NO_INDEX) continue;
        numbers[row] = (uint32_t)interner->count;
        QUERN_TRY(add(interner, key, batch->ids[row], err));
    }
done:
    pthread_mutex_unlock(&interner->lock);
    return st;
}

quern_status quern_intern(struct quern_interner *interner, const quern_id *ids, size_t count,
                          uint32_t *numbers, quern_error *err)
{
    struct batch batch;
    batch.ids = ids;
    batch.count = count;
    if (find_all(atomic_load(&interner->table), &batch, numbers)) return QUERN_OK;
    return add_missing(interner, &batch, numbers, err);
}

quern_status quern_interner_create(quern_side side, struct quern_interner **out, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(*out, 1, err));
    **out = (struct quern_interner){.side = side, .lock = PTHREAD_MUTEX_INITIALIZER};
    return grow_table(*out, err);
}

const quern_id *quern_interner_finish(struct quern_interner *interner)
{
    for (struct table *table = atomic_exchange(&interner->table, NULL); table;) {
        struct table *outgrown = table->outgrown;
        quern_free(table);
        table = outgrown;
    }
    return interner->ids;
}

void quern_interner_free(struct quern_interner *interner)
{
    if (!interner) return;
    quern_interner_finish(interner);
    while (interner->slab) {
        struct slab *earlier = interner->slab->earlier;
        quern_free(interner->slab);
        interner->slab = earlier;
    }
    pthread_mutex_destroy(&interner->lock);
    quern_free(interner->ids);
    quern_free(interner);
}
