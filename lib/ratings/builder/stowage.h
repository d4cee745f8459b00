/* Records as the store holds them: in as few bytes as their keys and values need, since fresh
 * memory costs more than packing does.
 *
 * A stowed record is a word of 4 to 8 bytes with the key at the bottom and the code of its value
 * above that. Its `bits` follow if they are no code or do not fit, and then its time. */
#ifndef QUERN_RATINGS_BUILDER_STOWAGE_H
#define QUERN_RATINGS_BUILDER_STOWAGE_H

#include "ratings/builder/records.h"
#include "ratings/builder/values.h"

struct quern_stowage {
    uint8_t key_bits; /* below 64 if the word has a code */
    uint8_t word_bytes, size;
    bool bits_follow, timed;
};

/* For records whose `bits` are codes of `values`, as long as that is coded. Words are a multiple of
 * `step` bytes. */
static inline struct quern_stowage quern_stowage_of(unsigned key_bits,
                                                    const struct quern_value_set *values,
                                                    size_t stride, unsigned step)
{
    const unsigned coded_bits = key_bits + quern_bit_length(values->count - 1);
    const bool follow = !quern_value_set_coded(values) || coded_bits >= 64;
    const bool timed = stride == QUERN_TIMED_RECORD;
    const unsigned bits = follow ? key_bits : coded_bits;
    const unsigned word = bits <= 32 ? 4 : (bits + 8 * step - 1) / (8 * step) * step;
    const size_t size = word + (follow ? sizeof(uint32_t) : 0) + (timed ? sizeof(int64_t) : 0);
    return (struct quern_stowage){(uint8_t)key_bits, (uint8_t)word, (uint8_t)size, follow, timed};
}

/* A record apart from any array, so that one can be stowed or unstowed over itself. */
struct quern_loose_record {
    uint64_t key;
    uint32_t bits;
    int64_t time;
};

static inline struct quern_loose_record quern_record_load(const struct quern_record *record,
                                                          bool timed)
{
    return (struct quern_loose_record){record->key, record->bits,
                                       timed ? quern_record_time(record) : 0};
}

static inline void quern_record_store(struct quern_record *to, struct quern_loose_record record,
                                      bool timed)
{
    *to = (struct quern_record){.key = record.key, .bits = record.bits};
    if (timed) quern_record_set_time(to, record.time);
}

/* These two move a word as two halves that may overlap, and so touch no byte beyond it. */

static inline void quern_stow(struct quern_stowage form, struct quern_loose_record record,
                              unsigned char *to)
{
    const unsigned skip = form.word_bytes - 4U;
    const uint64_t word =
        form.bits_follow ? record.key : (uint64_t)record.bits << form.key_bits | record.key;
    const uint32_t low = (uint32_t)word, high = (uint32_t)(word >> 8 * skip);
    memcpy(to, &low, sizeof low);
    memcpy(to + skip, &high, sizeof high);
    if (form.bits_follow) memcpy(to + form.word_bytes, &record.bits, sizeof record.bits);
    if (form.timed) memcpy(to + form.size - sizeof record.time, &record.time, sizeof record.time);
}

static inline struct quern_loose_record quern_unstow(struct quern_stowage form,
                                                     const unsigned char *from)
{
    const unsigned skip = form.word_bytes - 4U;
    uint32_t low, high;
    memcpy(&low, from, sizeof low);
    memcpy(&high, from + skip, sizeof high);
    struct quern_loose_record record = {(uint64_t)high << 8 * skip | low};
    if (form.bits_follow) {
        memcpy(&record.bits, from + form.word_bytes, sizeof record.bits);
    } else {
        record.bits = (uint32_t)(record.key >> form.key_bits);
        record.key &= (UINT64_C(1) << form.key_bits) - 1;
    }
    if (form.timed) memcpy(&record.time, from + form.size - sizeof record.time, sizeof record.time);
    return record;
}

/* Calls an inlined `loop` with `form` first, spelled out in constants for the commonest forms. */
#define QUERN_FOR_STOWAGE(loop, form, ...)                                                         \
    ((form).size == 4   ? loop((struct quern_stowage){(form).key_bits, 4, 4}, __VA_ARGS__)         \
     : (form).size == 5 ? loop((struct quern_stowage){(form).key_bits, 5, 5}, __VA_ARGS__)         \
                        : loop(form, __VA_ARGS__))

#endif
