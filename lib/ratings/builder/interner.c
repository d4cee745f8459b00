/* A hash table of ids that is searched without a lock and added to under one. A table that has been
 * outgrown is kept, since a thread may still be searching it; what that thread misses there, it
 * finds when it comes to add it. Most ids are small numbers, so a table also has an array that is
 * indexed by those, and is small enough to stay in the cache. */
#include "ratings/builder/interner.h"

#include "base/sizes.h"
#include "ratings/ids.h"

#include <pthread.h>
#include <string.h>

enum { SHORT_ID = 7, FIRST_TABLE_BITS = 10, SLAB_BYTES = 256 * 1024 };

/* Smaller tables are kept emptier: there a collision costs more than a cache miss. */
enum { SPARSE_TABLE_BITS = 17 };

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
    _Atomic uint32_t *by_value; /* as long as `slots`: one more than the number, or 0 */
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

/* A word that starts with a short id. Lengths vary at random, so both ways of loading are taken. */
static inline uint64_t load_exactly(const unsigned char *bytes, size_t length)
{
    static const unsigned char zeros[SHORT_ID + sizeof(uint32_t)] = {0};
    const unsigned char *const sources[2] = {zeros + sizeof(uint32_t), bytes};
    const unsigned char *words = sources[length / sizeof(uint32_t)];
    uint32_t head, tail;
    memcpy(&head, words, sizeof head);
    memcpy(&tail, words + length - sizeof tail, sizeof tail);
    const size_t last = length - 1, middle = length / 2;
    return head | (uint64_t)tail << (8 * (length - sizeof tail) & 63) | bytes[0] |
           (uint64_t)bytes[middle] << 8 * middle | (uint64_t)bytes[last] << 8 * last;
}

static inline uint64_t key_of(quern_id id, bool padded)
{
    uint64_t word;
    if (id.length - 1 >= SHORT_ID) return id.length ? quern_id_hash(id) | LONG_KEY : 1;
    if (padded)
        memcpy(&word, id.bytes, sizeof word);
    else
        word = load_exactly((const unsigned char *)id.bytes, id.length);
    return word << (64 - 8 * id.length) | (id.length + 1);
}

/* The number that a key spells in digits, without a leading 0; or else UINT64_MAX. */
static inline uint64_t value_of(uint64_t key)
{
    const uint64_t ones = 0x0101010101010101U;
    if ((key & 0xff) - 2 >= SHORT_ID) return UINT64_MAX;
    const unsigned unused = 72 - 8 * (unsigned)(key & 0xff);
    const uint64_t figures = (key ^ ones * '0') >> unused;
    uint64_t digits = figures << unused;
    if (((digits | (digits + ones * (0x80 - 10))) & ones * 0x80) || !(figures & 0xff))
        return UINT64_MAX;
    digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ffU;
    digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffffU;
    return digits * (UINT64_C(10000) << 32 | 1) >> 32;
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
    const uint64_t value = value_of(key);
    if (value >> table->bits == 0)
        atomic_store_explicit(&table->by_value[value], contents->number + 1, memory_order_release);
}

static quern_status grow_table(struct quern_interner *interner, quern_error *err)
{
    struct table *old = atomic_load(&interner->table);
    const unsigned bits = old ? old->bits + 1 : FIRST_TABLE_BITS;
    const size_t size = sizeof *old + ((sizeof(struct slot) + sizeof *old->by_value) << bits);
    if (bits > 2 * FIRST_TABLE_BITS)
        QUERN_CHECK(quern_require_memory(2 * size, "the table of ids", err));
    struct table *table = quern_alloc_aligned(size, 1, err);
    if (!table) return QUERN_ENOMEM;
    memset(table, 0, size);
    table->outgrown = old;
    table->bits = bits;
    table->by_value = (void *)&table->slots[(size_t)1 << bits];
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

/* An id that has yet to be found. Input is usually grouped by one side, so it stands for a run of
 * rows. */
struct sought {
    uint64_t key;
    size_t home;
    uint32_t first, end;
};

/* Numbers the ids that by_value has, lists the others and returns how many it listed. Their slots
 * are fetched meanwhile, so that the cache misses overlap. */
static inline __attribute__((always_inline)) size_t
find_by_value(const struct table *table, const quern_id *ids, uint32_t count, bool padded,
              uint32_t *restrict numbers, struct sought *restrict sought)
{
    const unsigned bits = table->bits;
    const _Atomic uint32_t *by_value = table->by_value;
    size_t listed = 0;
    uint64_t last_key = 0;
    uint32_t found = 0;
    for (uint32_t row = 0; row < count; row++) {
        const uint64_t key = key_of(ids[row], padded);
        if (key != last_key || key & LONG_KEY) {
            const uint64_t value = value_of(last_key = key);
            found =
                value >> bits ? 0 : atomic_load_explicit(&by_value[value], memory_order_acquire);
            if (!found) {
                sought[listed] = (struct sought){key, home_of(key, bits), row};
                __builtin_prefetch(&table->slots[sought[listed++].home]);
            }
        }
        numbers[row] = found - 1;
        if (!found) sought[listed - 1].end = row + 1;
    }
    return listed;
}

static inline void number_run(const struct sought *run, uint32_t number, uint32_t *numbers)
{
    for (uint32_t row = run->first; row < run->end; row++)
        numbers[row] = number;
}

static quern_status add_missing(struct quern_interner *interner, const quern_id *ids,
                                const struct sought *sought, size_t count, uint32_t *numbers,
                                quern_error *err)
{
    quern_status st = QUERN_OK;
    pthread_mutex_lock(&interner->lock);
    for (const struct sought *run = sought; run < sought + count; run++) {
        const struct table *table = atomic_load(&interner->table);
        uint32_t number = find(table, home_of(run->key, table->bits), run->key, &ids[run->first]);
        if (number == QUERN_NO_INDEX) {
            number = (uint32_t)interner->count;
            QUERN_TRY(add(interner, run->key, ids[run->first], err));
        }
        number_run(run, number, numbers);
    }
done:
    pthread_mutex_unlock(&interner->lock);
    return st;
}

quern_status quern_intern(struct quern_interner *interner, const quern_id *ids, size_t count,
                          bool padded, uint32_t *numbers, quern_error *err)
{
    struct sought sought[QUERN_INTERN_BATCH];
    const struct table *table = atomic_load(&interner->table);
    const size_t listed = padded
                              ? find_by_value(table, ids, (uint32_t)count, true, numbers, sought)
                              : find_by_value(table, ids, (uint32_t)count, false, numbers, sought);
    size_t missing = 0;
    for (const struct sought *run = sought; run < sought + listed; run++) {
        const uint32_t number = find(table, run->home, run->key, &ids[run->first]);
        number_run(run, number, numbers);
        if (number == QUERN_NO_INDEX) sought[missing++] = *run;
    }
    return missing ? add_missing(interner, ids, sought, missing, numbers, err) : QUERN_OK;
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
