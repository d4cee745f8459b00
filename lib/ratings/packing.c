/* Packing and unpacking runs of small integers. */
#include "ratings/packing.h"

#include <string.h>

/* Compilers vectorize a loop of this fixed length even at -O2. */
enum { STEP = 16 };

#define INLINE static inline __attribute__((always_inline))

static size_t data_bytes(uint32_t count, unsigned bits)
{
    return ((size_t)count * bits + 7) / 8;
}

static unsigned least_width(const uint32_t *numbers, size_t count)
{
    uint32_t all = 0;
    size_t k = 0;
    for (; k + STEP <= count; k += STEP)
        for (size_t j = 0; j < STEP; j++)
            all |= numbers[k + j];
    for (; k < count; k++)
        all |= numbers[k];
    return all == 0 ? 0 : all < 1U << 4 ? 4 : all < 1U << 8 ? 8 : all < 1U << 16 ? 16 : 32;
}

static void pack_halves(const uint32_t *restrict numbers, size_t count, unsigned char *restrict out)
{
    size_t k = 0;
    for (; k + STEP <= count / 2; k += STEP)
        for (size_t j = 0; j < STEP; j++)
            out[k + j] = (unsigned char)(numbers[2 * (k + j)] | numbers[2 * (k + j) + 1] << 4);
    for (; k < count / 2; k++)
        out[k] = (unsigned char)(numbers[2 * k] | numbers[2 * k + 1] << 4);
    if (count % 2) out[count / 2] = (unsigned char)numbers[count - 1];
}

INLINE void put_number(unsigned char *out, uint32_t number, size_t width)
{
    const uint16_t half = (uint16_t)number;
    if (width == 1)
        *out = (unsigned char)number;
    else
        memcpy(out, &half, sizeof half);
}

INLINE void pack_bytes(const uint32_t *restrict numbers, size_t count, size_t width,
                       unsigned char *restrict out)
{
    size_t k = 0;
    for (; k + STEP <= count; k += STEP)
        for (size_t j = 0; j < STEP; j++)
            put_number(out + (k + j) * width, numbers[k + j], width);
    for (; k < count; k++)
        put_number(out + k * width, numbers[k], width);
}

size_t quern_run_pack(const uint32_t *numbers, uint32_t count, unsigned char *out)
{
    const unsigned bits = least_width(numbers, count);
    const uint16_t header[2] = {(uint16_t)count, (uint16_t)bits};
    memcpy(out, header, sizeof header);
    out += sizeof header;
    switch (bits) {
    case 4: pack_halves(numbers, count, out); break;
    case 8: pack_bytes(numbers, count, 1, out); break;
    case 16: pack_bytes(numbers, count, 2, out); break;
    case 32: memcpy(out, numbers, count * sizeof *numbers); break;
    default: break;
    }
    return sizeof header + data_bytes(count, bits);
}

bool quern_run_parse(const unsigned char **bytes, size_t *size, struct quern_packed_run *run)
{
    uint16_t header[2];
    if (*size < sizeof header) return false;
    memcpy(header, *bytes, sizeof header);
    const unsigned bits = header[1];
    if (bits != 0 && bits != 4 && bits != 8 && bits != 16 && bits != 32) return false;
    const size_t whole = sizeof header + data_bytes(header[0], bits);
    if (whole > *size) return false;
    *run = (struct quern_packed_run){header[0], bits, *bytes + sizeof header};
    *bytes += whole;
    *size -= whole;
    return true;
}

INLINE uint32_t number_at(const unsigned char *data, size_t k, unsigned bits)
{
    uint16_t half;
    uint32_t word;
    switch (bits) {
    case 0: return 0;
    case 4: return data[k / 2] >> k % 2 * 4 & 15;
    case 8: return data[k];
    case 16: memcpy(&half, data + k * sizeof half, sizeof half); return half;
    default: memcpy(&word, data + k * sizeof word, sizeof word); return word;
    }
}

INLINE void unpack(const unsigned char *restrict data, size_t count, unsigned bits, uint32_t base,
                   uint32_t *restrict out)
{
    size_t k = 0;
    for (; k + STEP <= count; k += STEP)
        for (size_t j = 0; j < STEP; j++)
            out[k + j] = base + number_at(data + k * bits / 8, j, bits);
    for (; k < count; k++)
        out[k] = base + number_at(data, k, bits);
}

void quern_run_unpack(const struct quern_packed_run *run, uint32_t base, uint32_t *out)
{
    switch (run->bits) {
    case 0: unpack(run->data, run->count, 0, base, out); break;
    case 4: unpack(run->data, run->count, 4, base, out); break;
    case 8: unpack(run->data, run->count, 8, base, out); break;
    case 16: unpack(run->data, run->count, 16, base, out); break;
    default: unpack(run->data, run->count, 32, base, out); break;
    }
}

INLINE void accumulate(const unsigned char *restrict data, size_t count, unsigned bits,
                       uint32_t sum, uint32_t *restrict out)
{
    size_t k = 0;
    for (; k + STEP <= count; k += STEP) {
#pragma GCC unroll 16
        for (size_t j = 0; j < STEP; j++)
            out[k + j] = sum += number_at(data + k * bits / 8, j, bits);
    }
    for (; k < count; k++)
        out[k] = sum += number_at(data, k, bits);
}

/* For each byte that holds the numbers a and b, what it adds to a pair of equal running sums: (a,
 * a + b) gives the two results, and (a + b, a + b) the next pair. */
#define STEPS_1(a, b)                                                                              \
    {                                                                                              \
        (a) | ((uint64_t)(a) + (b)) << 32, ((a) + (b)) * UINT64_C(0x100000001)                     \
    }
#define STEPS_4(a, b) STEPS_1(a, b), STEPS_1((a) + 1, b), STEPS_1((a) + 2, b), STEPS_1((a) + 3, b)
#define STEPS_16(b) STEPS_4(0, b), STEPS_4(4, b), STEPS_4(8, b), STEPS_4(12, b)
#define STEPS_64(b) STEPS_16(b), STEPS_16((b) + 1), STEPS_16((b) + 2), STEPS_16((b) + 3)
static const struct {
    uint64_t results, next;
} pair_steps[256] = {STEPS_64(0), STEPS_64(4), STEPS_64(8), STEPS_64(12)};

/* The usual width of user gaps, which training decodes every epoch, goes two at a time. */
static void accumulate_halves(const unsigned char *restrict data, size_t count, uint32_t base,
                              uint32_t *restrict out)
{
    uint64_t sums = base * UINT64_C(0x100000001);
#pragma GCC unroll 8
    for (size_t k = 0; k < count / 2; k++) {
        const uint64_t results = sums + pair_steps[data[k]].results;
        sums += pair_steps[data[k]].next;
        memcpy(&out[2 * k], &results, sizeof results);
    }
    if (count % 2) out[count - 1] = (uint32_t)sums + number_at(data, count - 1, 4);
}

void quern_run_accumulate(const struct quern_packed_run *run, uint32_t base, uint32_t *out)
{
    switch (run->bits) {
    case 0: unpack(run->data, run->count, 0, base, out); break;
    case 4: accumulate_halves(run->data, run->count, base, out); break;
    case 8: accumulate(run->data, run->count, 8, base, out); break;
    case 16: accumulate(run->data, run->count, 16, base, out); break;
    default: accumulate(run->data, run->count, 32, base, out); break;
    }
}
