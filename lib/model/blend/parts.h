/* The parts of a blend in memory, and turning them into a model. */
#ifndef QUERN_MODEL_BLEND_PARTS_H
#define QUERN_MODEL_BLEND_PARTS_H

#include "features/schema.h"
#include "model/blend/history.h"
#include "ratings/ids.h"

#include <quern/model.h>

struct quern_link {
    uint32_t item;
    float weight;
};

/* Links from each item, in CSR. Zeroed, it has none. */
struct quern_graph {
    uint32_t rows;    /* later items have no links */
    uint32_t width;   /* only the first so many of a row count */
    uint64_t *starts; /* [rows + 1] */
    struct quern_link *links;
};

static inline size_t quern_graph_row(const struct quern_graph *graph, uint32_t item,
                                     const struct quern_link **links)
{
    if (item >= graph->rows) return 0;
    const uint64_t length = graph->starts[item + 1] - graph->starts[item];
    *links = graph->links + graph->starts[item];
    return length < graph->width ? length : graph->width;
}

/* One more than the highest index that is linked to. */
uint32_t quern_graph_targets(const struct quern_graph *graph);

void quern_graph_release(struct quern_graph *graph);

/* Zeroed, it has no factors and no links. */
struct quern_blend_parts {
    struct quern_graph graphs[QUERN_STORED_GRAPHS];
    float *factors; /* [items][stride] */
    uint32_t rank, stride;
};

void quern_blend_parts_release(struct quern_blend_parts *parts);

struct quern_blend_source {
    const struct quern_blend *blend;
    const quern_blend_info *info;         /* only what it says of the held-out events is used */
    const quern_model_spec *spec;         /* likewise its seed, range and number of ratings */
    const struct quern_id_list *ids;      /* [2] */
    const struct quern_events *histories; /* with no gaps between rows */
    struct quern_blend_parts *parts;      /* its factors and links are overwritten */
    const struct quern_feature_schema *schemas[2]; /* of the sides that have tags */
};

/* Works out trends, gains and users' factors from the histories, builds the file in memory and
 * opens it. The caller owns *out. */
quern_status quern_blend_build(const struct quern_blend_source *source, const struct quern_job *job,
                               quern_model **out, quern_error *err);

#endif
