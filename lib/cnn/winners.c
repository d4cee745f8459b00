/* Listing the winners of a convolution's pools: the only positions that any derivative reaches.
 * Which ones win cannot be predicted, so these loops do not branch on it. */
#include "cnn/plan.h"

#include <string.h>

/* Where a term goes depends on the winners before it, and a load may have to wait until the places
 * of all earlier stores are known. So winners are loaded several at a time. */
enum { BATCH = 4 };

/* Cursors for a small pool fit one register: a field for each winner, and one for none. */
enum { FIELD_BITS = 12, FIELD_MASK = (1 << FIELD_BITS) - 1, FIELDS = 64 / FIELD_BITS };

/* Lists `count` of a channel's cells from `cell` on, and returns where the next term goes. */
static inline struct quern_term *list_cells(const int32_t *winners, const uint32_t *corners,
                                            size_t cell, size_t channels, size_t area, size_t count,
                                            struct quern_term *term)
{
    uint32_t corner[BATCH], alive[BATCH];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        int32_t winner = winners[cell + i * channels];
        alive[i] = winner != QUERN_NO_WINNER;
        corner[i] = corners[i * area + ((uint32_t)winner & -alive[i])];
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        *term = (struct quern_term){corner[i], (uint32_t)(cell + i * channels)};
        term += alive[i];
    }
    return term;
}

/* One list a channel, of the patches that it won at: for products with the weights' derivative. */
void quern_list_channels(const struct quern_layer_plan *layer, const int32_t *winners,
                         uint32_t *starts, struct quern_term *terms)
{
    size_t channels = layer->channels, windows = layer->windows, area = layer->area;
    const uint32_t *corners = layer->corners;
    struct quern_term *term = terms;
    for (size_t c = 0; c < channels; c++) {
        size_t p = 0;
        starts[c] = (uint32_t)(term - terms);
        for (; p + BATCH <= windows; p += BATCH)
            term = list_cells(winners, corners + p * area, p * channels + c, channels, area, BATCH,
                              term);
        for (; p < windows; p++)
            term =
                list_cells(winners, corners + p * area, p * channels + c, channels, area, 1, term);
    }
    starts[channels] = (uint32_t)(term - terms);
}

static inline unsigned field_of(int32_t winner)
{
    return (unsigned)(winner - QUERN_NO_WINNER) * FIELD_BITS;
}

/* Sorts the window whose cells start at `first` into terms[count...], and returns the new count. */
static uint32_t sort_small_window(const struct quern_layer_plan *layer, const int32_t *winners,
                                  size_t first, uint32_t *starts, struct quern_term *terms,
                                  uint32_t count)
{
    size_t channels = layer->channels, row = layer->row;
    uint64_t lengths = 0, next = 0, alive = 0;
    for (size_t k = 0; k < channels; k++)
        lengths += UINT64_C(1) << field_of(winners[first + k]);
    for (int32_t w = 0; w < (int32_t)layer->area; w++) {
        starts[w] = count + (uint32_t)alive;
        next |= alive << field_of(w);
        alive += lengths >> field_of(w) & FIELD_MASK;
    }
    next |= alive; /* the others go where the next window will overwrite them */
    terms += count;
    for (size_t c = 0; c < channels; c += BATCH) {
        int32_t batch[BATCH];
        memcpy(batch, winners + first + c, sizeof batch);
#pragma GCC unroll 4
        for (size_t i = 0; i < BATCH; i++) {
            unsigned field = field_of(batch[i]);
            terms[next >> field & FIELD_MASK] =
                (struct quern_term){(uint32_t)((c + i) * row), (uint32_t)(first + c + i)};
            next += UINT64_C(1) << field;
        }
    }
    return count + (uint32_t)alive;
}

/* One list a position, of the filters that won there: for products with the input's derivative. */
void quern_list_by_position(const struct quern_layer_plan *layer, unsigned char *record,
                            uint32_t *cursors)
{
    const int32_t *winners = (const int32_t *)(record + layer->winners);
    uint32_t *starts = (uint32_t *)(record + layer->by_position.starts);
    struct quern_term *terms = (struct quern_term *)(record + layer->by_position.terms);
    size_t channels = layer->channels, area = layer->area;
    uint32_t count = 0, *next = cursors + 1; /* indexed by winner */
    for (size_t first = 0; first < layer->cells; first += channels) {
        if (area < FIELDS && channels <= FIELD_MASK && channels % BATCH == 0) {
            count = sort_small_window(layer, winners, first, starts, terms, count);
            starts += area;
            continue;
        }
        memset(cursors, 0, (area + 1) * sizeof *cursors);
        for (size_t c = 0; c < channels; c++)
            next[winners[first + c]]++;
        for (size_t w = 0; w < area; w++) {
            uint32_t length = next[w];
            *starts++ = next[w] = count;
            count += length;
        }
        next[QUERN_NO_WINNER] = count; /* where the next window will overwrite them */
        for (size_t c = 0; c < channels; c++)
            terms[next[winners[first + c]]++] =
                (struct quern_term){layer->row_starts[c], (uint32_t)(first + c)};
    }
    *starts = count;
}
