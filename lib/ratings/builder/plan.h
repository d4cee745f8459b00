/* The layout of a file: the shape of its grid, and each id's place in it. It follows from the ids
 * and their counts alone, never from their numbering. */
#ifndef QUERN_RATINGS_BUILDER_PLAN_H
#define QUERN_RATINGS_BUILDER_PLAN_H

#include <quern/core.h>

struct quern_place {
    uint32_t block, local;
};

/* One side. Ids without ratings are left out. */
struct quern_axis {
    uint32_t blocks, ids;
    unsigned local_bits;        /* enough for a place within any block */
    uint32_t *starts;           /* [blocks + 1] */
    uint64_t *loads;            /* [blocks]: ratings */
    struct quern_place *places; /* by the log's number */
    uint32_t *numbers;          /* [ids]: the log's number of each index in the file */
};

struct quern_grid_plan {
    struct quern_axis axes[2];
};

/* The blocks of each side for so many ratings and ids. */
void quern_plan_shape(uint64_t ratings, const uint32_t ids[2], uint32_t blocks[2]);

void quern_plan_release(struct quern_grid_plan *plan);

static inline size_t quern_plan_tiles(const struct quern_grid_plan *plan)
{
    return (size_t)plan->axes[QUERN_USERS].blocks * plan->axes[QUERN_ITEMS].blocks;
}

/* Within a user block, storage order is that of keys made of three fields: from the top, the item
 * block, the user's place in its block and the item's. */
struct quern_key_layout {
    unsigned user_shift, column_shift;
};

static inline struct quern_key_layout quern_plan_keys(const struct quern_grid_plan *plan)
{
    const unsigned item_bits = plan->axes[QUERN_ITEMS].local_bits;
    return (struct quern_key_layout){item_bits, item_bits + plan->axes[QUERN_USERS].local_bits};
}

static inline uint64_t quern_key_make(struct quern_key_layout layout, struct quern_place user,
                                      struct quern_place item)
{
    return (uint64_t)item.block << layout.column_shift | (uint64_t)user.local << layout.user_shift |
           item.local;
}

static inline uint32_t quern_key_column(struct quern_key_layout layout, uint64_t key)
{
    return (uint32_t)(key >> layout.column_shift);
}

static inline uint32_t quern_key_user(struct quern_key_layout layout, uint64_t key)
{
    return (uint32_t)((key & ((UINT64_C(1) << layout.column_shift) - 1)) >> layout.user_shift);
}

static inline uint32_t quern_key_item(struct quern_key_layout layout, uint64_t key)
{
    return (uint32_t)(key & ((UINT64_C(1) << layout.user_shift) - 1));
}

#endif
