#include "solvers/sgd/packed.h"

#include "base/alloc.h"
#include "ratings/packing.h"

#include <string.h>

enum { USERS, ITEMS, VALUES, FIELDS };

/* Compilers vectorize a loop of this fixed length even at -O2. */
enum { STEP = 16 };

/* What numbers have in common. It is found in lanes, which stay apart until the end. */
struct common {
    uint32_t least[STEP], any_bits[STEP];
};

static inline void take_in(struct common *common, size_t lane, uint32_t number)
{
    common->least[lane] = number < common->least[lane] ? number : common->least[lane];
    common->any_bits[lane] |= number;
}

/* Takes that away. The bits of half stars then fit in four. */
static void reduce(uint32_t *numbers, size_t count, uint32_t *least, uint32_t *shift)
{
    struct common common = {0};
    memset(common.least, 0xff, sizeof common.least);
    for (size_t k = count; k % STEP; k++)
        numbers[k] = numbers[0];
    for (size_t k = 0; k < count; k += STEP) {
#pragma GCC unroll 4
        for (size_t j = 0; j < STEP; j++)
            take_in(&common, j, numbers[k + j]);
    }
    uint32_t low = UINT32_MAX, any = 0;
    for (size_t j = 0; j < STEP; j++) {
        low = common.least[j] < low ? common.least[j] : low;
        any |= common.any_bits[j];
    }
    const uint32_t zeros = any ? (uint32_t)__builtin_ctz(any) : 0;
    for (size_t k = 0; k < count; k += STEP) {
#pragma GCC unroll 4
        for (size_t j = 0; j < STEP; j++)
            numbers[k + j] = (numbers[k + j] - low) >> zeros;
    }
    *least = low >> zeros;
    *shift = zeros;
}

quern_status quern_piece_pack(const struct quern_sgd_ratings *ratings, struct quern_chunk *scratch,
                              struct quern_piece **out, quern_error *err)
{
    const void *const fields[FIELDS] = {ratings->users, ratings->items, ratings->values};
    struct quern_piece head = {.in_quads = ratings->in_quads};
    /* Each of these has room for a run. */
    unsigned char *const runs[FIELDS] = {(unsigned char *)scratch->items,
                                         (unsigned char *)scratch->values, scratch->scratch};
    size_t sizes[FIELDS];
    for (int field = 0; field < FIELDS; field++) {
        const uint32_t count =
            ratings->count / (field == USERS && head.in_quads ? QUERN_QUAD_RATINGS : 1);
        memcpy(scratch->users, fields[field], count * sizeof(uint32_t));
        reduce(scratch->users, count, &head.least[field], &head.shift[field]);
        sizes[field] = quern_run_pack(scratch->users, count, runs[field]);
        head.size += sizes[field];
    }
    struct quern_piece *piece = quern_alloc_zeroed(sizeof head + head.size, 1, err);
    if (!piece) return QUERN_ENOMEM;
    *piece = head;
    for (size_t field = 0, at = 0; field < FIELDS; at += sizes[field++])
        memcpy(piece->runs + at, runs[field], sizes[field]);
    *out = piece;
    return QUERN_OK;
}

static void shift_up(uint32_t *numbers, size_t count, uint32_t shift)
{
    for (size_t k = 0; k < count; k += STEP)
        for (size_t j = 0; j < STEP; j++)
            numbers[k + j] <<= shift;
}

struct quern_sgd_ratings quern_piece_unpack(const struct quern_piece *piece,
                                            struct quern_chunk *room)
{
    uint32_t *const fields[FIELDS] = {room->users, room->items, room->scratch};
    const unsigned char *bytes = piece->runs;
    size_t size = piece->size;
    struct quern_packed_run run;
    for (int field = 0; field < FIELDS; field++) {
        (void)quern_run_parse(&bytes, &size, &run);
        quern_run_unpack(&run, piece->least[field], fields[field]);
        if (piece->shift[field]) shift_up(fields[field], run.count, piece->shift[field]);
    }
    memcpy(room->values, fields[VALUES], run.count * sizeof *room->values);
    return (struct quern_sgd_ratings){.count = run.count,
                                      .in_quads = piece->in_quads,
                                      .users = room->users,
                                      .items = room->items,
                                      .values = room->values};
}

void quern_pieces_free(struct quern_piece *piece)
{
    for (struct quern_piece *next; piece; piece = next) {
        next = piece->next;
        quern_free(piece);
    }
}
