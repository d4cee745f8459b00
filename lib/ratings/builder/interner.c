/* A hash table of ids that is searched without a lock and added to under one. A table that has been
 * outgrown is kept, since a thread may still be searching it; what that thread misses there, it
 * finds when it comes to add it. Ids that spell small integers go among the numerals instead. */
#include "ratings/builder/interner.h"

#include "base/sizes.h"
#include "ratings/builder/numerals.h"
#include "ratings/builder/records.h"
#include "ratings/builder/short_id.h"
#include "ratings/ids.h"

#include <pthread.h>
#include <string.h>

enum { FIRST_TABLE_BITS = 10, SLAB_BYTES = 256 * 1024 };

/* Smaller tables are kept emptier: there a collision costs more than a cache miss. */
enum { SPARSE_TABLE_BITS = 17 };

/* The numerals grow for a value that is less than this many times the count of ids. */
enum { SPARSEST_NUMERALS = 16, FIRST_NUMERALS = 1 << 14 };

/* A short id is its own key: its bytes at the top, and its length plus one at the bottom. The key
 * of a long id is its hash with this bit set. No key is 0. */
#define LONG_KEY UINT64_C(0x80)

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
    struct quern_numerals *_Atomic numerals;
    quern_side side;
    pthread_mutex_t lock; /* for adding, and for all below */
    struct slab *slab;
    quern_id *ids;
    size_t count, capacity;
    size_t hashed; /* how many of them the table has */
};

QUERN_INLINE uint64_t key_of(quern_id id, bool padded)
{
    if (!quern_id_is_short(id)) return id.length ? quern_id_hash(id) | LONG_KEY : 1;
    return quern_short_id_word(id, padded) << (64 - 8 * id.length) | (id.length + 1);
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

/* Makes room for one more id in the table, unless it belongs among the numerals. */
static quern_status make_room(struct quern_interner *interner, uint64_t value, quern_error *err)
{
    if (value < atomic_load(&interner->numerals)->length) return QUERN_OK;
    if (value < quern_min(UINT32_MAX, (uint64_t)SPARSEST_NUMERALS * interner->count))
        return quern_numerals_grow(&interner->numerals, (uint32_t)value, interner->ids,
                                   interner->count, err);
    const unsigned bits = atomic_load(&interner->table)->bits;
    const size_t slots_per_id = bits < SPARSE_TABLE_BITS ? 4 : 2;
    return slots_per_id * interner->hashed++ >> bits ? grow_table(interner, err) : QUERN_OK;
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

static quern_status add(struct quern_interner *interner, uint64_t key, uint64_t value, quern_id id,
                        quern_error *err)
{
    if (interner->count == QUERN_ID_MAX_COUNT)
        return QUERN_FAIL(err, QUERN_ELIMIT, "a file holds at most %d %ss", QUERN_ID_MAX_COUNT,
                          quern_side_name(interner->side));
    QUERN_CHECK(make_room(interner, value, err));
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
    if (!quern_numerals_add(atomic_load(&interner->numerals), value, contents.number))
        fill_slot(atomic_load(&interner->table), key, &contents);
    return QUERN_OK;
}

/* The ids that a search has yet to find. */
struct search {
    const quern_id *ids;
    uint32_t *numbers;
    uint64_t values[QUERN_INTERN_BATCH], keys[QUERN_INTERN_BATCH]; /* by row */
    uint32_t rows[QUERN_INTERN_BATCH];
    size_t count;
};

static void search_numerals(const struct quern_numerals *numerals, size_t count, bool padded,
                            struct search *search)
{
    uint32_t *restrict numbers = search->numbers;
    size_t left = 0;
    quern_numeral_values(search->ids, count, padded, search->values);
    for (size_t row = 0; row < count; row++) {
        const uint32_t number = quern_numerals_find(numerals, search->values[row]);
        numbers[row] = number;
        if (__builtin_expect(number == QUERN_NO_INDEX, 0)) search->rows[left++] = (uint32_t)row;
    }
    search->count = left;
}

/* All the slots are fetched first, so that the cache misses overlap. */
static void search_table(const struct table *table, bool padded, struct search *search)
{
    const size_t count = search->count;
    size_t homes[QUERN_INTERN_BATCH], left = 0;
    for (size_t k = 0; k < count; k++) {
        const uint32_t row = search->rows[k];
        search->keys[row] = key_of(search->ids[row], padded);
        homes[k] = home_of(search->keys[row], table->bits);
        __builtin_prefetch(&table->slots[homes[k]]);
    }
    for (size_t k = 0; k < count; k++) {
        const uint32_t row = search->rows[k];
        search->numbers[row] = find(table, homes[k], search->keys[row], &search->ids[row]);
        if (search->numbers[row] == QUERN_NO_INDEX) search->rows[left++] = row;
    }
    search->count = left;
}

static quern_status add_missing(struct quern_interner *interner, const struct search *search,
                                quern_error *err)
{
    quern_status st = QUERN_OK;
    pthread_mutex_lock(&interner->lock);
    for (size_t k = 0; k < search->count; k++) {
        const struct table *table = atomic_load(&interner->table);
        const uint32_t row = search->rows[k];
        const uint64_t key = search->keys[row], value = search->values[row];
        uint32_t number = quern_numerals_find(atomic_load(&interner->numerals), value);
        if (number == QUERN_NO_INDEX)
            number = find(table, home_of(key, table->bits), key, &search->ids[row]);
        if (number == QUERN_NO_INDEX) {
            number = (uint32_t)interner->count;
            QUERN_TRY(add(interner, key, value, search->ids[row], err));
        }
        search->numbers[row] = number;
    }
done:
    pthread_mutex_unlock(&interner->lock);
    return st;
}

static quern_status intern_each(struct quern_interner *interner, const quern_id *ids, size_t count,
                                bool padded, uint32_t *numbers, quern_error *err)
{
    struct search search;
    search.ids = ids;
    search.numbers = numbers;
    search_numerals(atomic_load(&interner->numerals), count, padded, &search);
    search_table(atomic_load(&interner->table), padded, &search);
    return search.count ? add_missing(interner, &search, err) : QUERN_OK;
}

/* Input is usually grouped by one side. A few neighbours show whether this is that side. */
static bool come_in_runs(const quern_id *ids, size_t count)
{
    enum { PAIRS = 8 };
    size_t alike = 0;
    for (size_t row = 1; row <= PAIRS && row < count; row++)
        alike += quern_same_id(ids[row], ids[row - 1]);
    return 2 * alike >= PAIRS;
}

/* The first row with another id than row `first`, or `count`. */
static size_t end_of_run(const quern_id *ids, size_t first, size_t count, bool padded)
{
    const quern_id id = ids[first];
    size_t row = first + 1;
    if (padded && quern_id_is_short(id)) {
        const uint64_t word = quern_short_id_word(id, true),
                       mask = quern_low_bits(8 * (unsigned)id.length);
        while (row < count && ids[row].length == id.length &&
               !((quern_short_id_word(ids[row], true) ^ word) & mask))
            row++;
        return row;
    }
    while (row < count && quern_same_id(ids[row], id))
        row++;
    return row;
}

quern_status quern_intern(struct quern_interner *interner, const quern_id *ids, size_t count,
                          bool padded, uint32_t *numbers, quern_error *err)
{
    if (!come_in_runs(ids, count)) return intern_each(interner, ids, count, padded, numbers, err);
    quern_id firsts[QUERN_INTERN_BATCH];
    uint32_t ends[QUERN_INTERN_BATCH], found[QUERN_INTERN_BATCH];
    size_t runs = 0;
    for (size_t row = 0; row < count; row = ends[runs++]) {
        firsts[runs] = ids[row];
        ends[runs] = (uint32_t)end_of_run(ids, row, count, padded);
    }
    QUERN_CHECK(intern_each(interner, firsts, runs, padded, found, err));
    for (size_t run = 0, row = 0; run < runs; run++)
        for (const size_t end = ends[run]; row < end; row++)
            numbers[row] = found[run];
    return QUERN_OK;
}

quern_status quern_interner_create(quern_side side, struct quern_interner **out, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(*out, 1, err));
    **out = (struct quern_interner){.side = side, .lock = PTHREAD_MUTEX_INITIALIZER};
    QUERN_CHECK(quern_numerals_grow(&(*out)->numerals, FIRST_NUMERALS - 1, NULL, 0, err));
    return grow_table(*out, err);
}

const quern_id *quern_interner_finish(struct quern_interner *interner)
{
    for (struct table *table = atomic_exchange(&interner->table, NULL); table;) {
        struct table *outgrown = table->outgrown;
        quern_free(table);
        table = outgrown;
    }
    quern_numerals_free(atomic_exchange(&interner->numerals, NULL));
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
