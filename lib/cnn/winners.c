/* Listing the winners of a convolution's pools: the only positions that any derivative reaches.
 * Which ones win cannot be predicted, so these loops do not branch on it. */
#include "cnn/plan.h"

#include <string.h>

/* One list a channel, of the patches that it won at: for products with the weights' derivative. */
void quern_list_by_channel(const struct quern_layer_plan *layer, unsigned char *record)
{
    const int32_t *winners = (const int32_t *)(record + layer->winners);
    uint32_t *starts = (uint32_t *)(record + layer->by_channel.starts);
    struct quern_term *terms = (struct quern_term *)(record + layer->by_channel.terms);
    size_t channels = layer->channels, cells = layer->cells, area = layer->area;
    uint32_t count = 0;
    for (size_t c = 0; c < channels; c++) {
        const uint32_t *corners = layer->corners;
        starts[c] = count;
        for (size_t cell = c; cell < cells; cell += channels, corners += area) {
            int32_t winner = winners[cell];
            terms[count] = (struct quern_term){corners[winner < 0 ? 0 : winner], (uint32_t)cell};
            count += winner != QUERN_NO_WINNER;
        }
    }
    starts[channels] = count;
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
