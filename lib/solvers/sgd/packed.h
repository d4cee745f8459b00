/* A cell's quads, packed for the later epochs. Gathering them costs most of what they save, while
 * unpacking them costs less than decoding the tiles. */
#ifndef QUERN_SOLVERS_SGD_PACKED_H
#define QUERN_SOLVERS_SGD_PACKED_H

#include "kernels/sgd.h"
#include "ratings/tiles.h"

/* Up to a chunk's worth of ratings, and the pieces after them. */
struct quern_piece {
    struct quern_piece *next;
    bool in_quads;
    /* For users, items and the bits of values: each number is (least + packed) << shift. */
    uint32_t least[3], shift[3];
    size_t size;
    unsigned char runs[];
};

/* The most that a rating takes, leaving aside the few bytes that a piece adds. */
enum { QUERN_PACKED_RATING_BYTES = 12 };

/* Packs 1 to QUERN_CHUNK_RATINGS ratings, and overwrites `scratch`. */
quern_status quern_piece_pack(const struct quern_sgd_ratings *ratings, struct quern_chunk *scratch,
                              struct quern_piece **out, quern_error *err);

/* The result lies in `room`. */
struct quern_sgd_ratings quern_piece_unpack(const struct quern_piece *piece,
                                            struct quern_chunk *room);

/* Frees those after it too. */
void quern_pieces_free(struct quern_piece *piece);

#endif
