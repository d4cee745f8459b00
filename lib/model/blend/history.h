/* Weighing the items of a history or a basket, and adding up what they say. Nothing allocates. */
#ifndef QUERN_MODEL_BLEND_HISTORY_H
#define QUERN_MODEL_BLEND_HISTORY_H

#include "kernels/rows.h"
#include "model/blend/blend.h"

struct quern_history {
    size_t count;
    const uint32_t *items; /* QUERN_NO_INDEX is passed over */
    const float *amounts;  /* NULL gives each a strength of 1 */
    const int64_t *times;  /* NULL puts each at a time of its own, and the newest at present */
    bool oldest_first;
};

static inline struct quern_history quern_history_of(const struct quern_events *histories,
                                                    uint32_t user)
{
    const uint64_t start = histories->starts[user];
    return (struct quern_history){quern_events_length(histories, user), histories->items + start,
                                  histories->amounts + start,
                                  histories->times ? histories->times + start : NULL};
}

/* An item of a history that the user likes. */
struct quern_entry {
    uint32_t item;
    float weights[QUERN_PROFILES];
    float plenty; /* its relative amount over its strength */
};

/* Goes through a history from the newest item on. */
struct quern_walk {
    const struct quern_blend *blend;
    const float *item_weights;
    struct quern_history history;
    float strength;                  /* of all of it; 0 if it says nothing */
    float traits[QUERN_USER_TRAITS]; /* the logs of its length and of its age */
    float scale;                     /* what the blend makes of those; it is in every weight */
    size_t place, tie_end;
    float profiles[QUERN_PROFILES], left[QUERN_PROFILES];
};

struct quern_walk quern_walk_start(const struct quern_blend *blend, const float *item_weights,
                                   struct quern_history history);
bool quern_walk_next(struct quern_walk *walk, struct quern_entry *entry);

/* What an entry's links in `graph` are multiplied by, and what it adds to its own item. */
float quern_entry_links(const struct quern_blend *blend, const struct quern_entry *entry,
                        enum quern_graph_name graph);
float quern_entry_repeat(const struct quern_blend *blend, const struct quern_entry *entry);

/* The items' factors. If there are `gains`, each row has been multiplied by its item's. */
struct quern_item_rows {
    const struct quern_row_kernels *kernels;
    const float *rows, *gains;
    size_t stride;
    uint32_t rank;
};

struct quern_tastes {
    float sums[QUERN_TASTES][QUERN_BLEND_RANK];
};

/* Zeroes the tastes; adds an entry's row to them; does both for the rest of a walk. */
void quern_tastes_clear(struct quern_tastes *tastes, const struct quern_item_rows *rows);
void quern_tastes_add(struct quern_tastes *tastes, const struct quern_item_rows *rows,
                      const struct quern_entry *entry);
void quern_tastes_of(struct quern_tastes *tastes, const struct quern_item_rows *rows,
                     struct quern_walk walk);

/* Weighs the bands of the tastes into the vector that item rows are multiplied with. */
void quern_tastes_vector(const struct quern_tastes *tastes, const struct quern_blend *blend,
                         const struct quern_item_rows *rows, float *vector);

#endif
