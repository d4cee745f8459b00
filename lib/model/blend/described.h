/* Users who have features and no history. They get the trend, raised where users with the same
 * features favour an item. */
#ifndef QUERN_MODEL_BLEND_DESCRIBED_H
#define QUERN_MODEL_BLEND_DESCRIBED_H

#include "model/blend/sparse.h"

/* Empty if the user has none, or has a history to go by. */
quern_status quern_described_tags(const quern_model *model, uint32_t user,
                                  const struct quern_walk *walk, struct quern_stored_links *tags,
                                  quern_error *err);

/* The query for such tags, and one item's score under it. */
quern_status quern_described_prepare(const quern_model *model, struct quern_stored_links tags,
                                     struct quern_sparse sparse, struct quern_query *query,
                                     quern_error *err);
quern_status quern_described_score(const quern_model *model, struct quern_stored_links tags,
                                   uint32_t item, float *score, quern_error *err);

#endif
