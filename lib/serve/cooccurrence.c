#include "serve/cooccurrence.h"

#include "model/blend/file.h"
#include "solvers/blend_parts.h"
#include "solvers/neighbours/content.h"

/* Two ids that share this many users, or items, keep half of their cosine. */
static const float HALF_TRUST = 10;

static void find_norms(const struct quern_pair_rows *rows, float *norms)
{
    for (uint32_t index = 0; index < rows->count; index++) {
        double squares = 0;
        for (uint64_t at = rows->starts[index]; at < rows->starts[index + 1]; at++)
            squares += (double)rows->values[at] * rows->values[at];
        norms[index] = (float)sqrt(squares);
    }
}

static quern_status read_tags(struct quern_cooccurrence *all, const quern_model *model,
                              const struct quern_job *job, quern_error *err)
{
    struct quern_graph tags;
    quern_status st;
    QUERN_TRY(quern_blend_graph(model, QUERN_USER_TAGS + all->side, job, &tags, err));
    if (tags.rows > 0) st = quern_tags_matrix(&all->tags, &tags, tags.rows, NULL, job, err);
done:
    quern_graph_release(&tags);
    return st;
}

quern_status quern_cooccurrence_init(struct quern_cooccurrence *all, const quern_model *model,
                                     quern_side side, const struct quern_job *job, quern_error *err)
{
    const uint32_t count = quern_model_ids(model, side)->count;
    struct quern_events histories;
    *all = (struct quern_cooccurrence){.side = side, .workers = quern_workers_count(job->workers)};
    QUERN_CHECK(quern_blend_histories(model, job, &histories, err));
    QUERN_CHECK(quern_pairs_init(&all->pairs, quern_blend_of(model), &histories, QUERN_BLEND_DEPTH,
                                 job, err));
    QUERN_CHECK(read_tags(all, model, job, err));
    QUERN_CHECK(QUERN_NEW(all->norms, count, err));
    find_norms(&all->pairs.sides[side], all->norms);
    QUERN_CHECK(QUERN_NEW(all->likenesses, all->workers, err));
    for (unsigned i = 0; i < all->workers; i++) {
        QUERN_CHECK(QUERN_NEW(all->likenesses[i].keys, count, err));
        QUERN_CHECK(QUERN_NEW(all->likenesses[i].shared, count, err));
        QUERN_CHECK(QUERN_NEW(all->likenesses[i].listed, count + 1ULL, err));
    }
    return QUERN_OK;
}

void quern_cooccurrence_release(struct quern_cooccurrence *all)
{
    for (unsigned i = 0; all->likenesses && i < all->workers; i++) {
        quern_free(all->likenesses[i].keys);
        quern_free(all->likenesses[i].shared);
        quern_free(all->likenesses[i].listed);
    }
    quern_free(all->likenesses);
    quern_free(all->norms);
    quern_pairs_release(&all->pairs);
    quern_pairs_release(&all->tags);
    *all = (struct quern_cooccurrence){0};
}

/* Adds the ids that cannot co-occur with this one, as one of the two has no pairs. Beside those
 * that do, a perfect match of features counts half as much as the best of them. */
static void add_by_tags(const struct quern_cooccurrence *all, uint32_t index,
                        struct quern_likeness *row)
{
    const struct quern_pair_rows own = all->tags.sides[QUERN_ITEMS];
    const struct quern_pair_rows across = all->tags.sides[QUERN_USERS];
    const bool paired = all->norms[index] > 0;
    float scale = paired ? 0 : 1;
    for (size_t k = 0; k < row->count; k++)
        if (row->listed[k] != index) scale = fmaxf(scale, row->keys[row->listed[k]] / 2);
    if (scale == 0) scale = .5F;
    for (uint64_t at = own.starts[index]; at < own.starts[index + 1]; at++) {
        for (uint64_t k = across.starts[own.others[at]]; k < across.starts[own.others[at] + 1];
             k++) {
            const uint32_t other = across.others[k];
            if (paired && all->norms[other] > 0) continue;
            row->listed[row->count] = other;
            row->count += row->shared[other]++ == 0;
            row->keys[other] =
                fminf(row->keys[other] + scale * own.values[at] * across.values[k], 1);
        }
    }
}

const struct quern_likeness *quern_cooccurrence_of(const struct quern_cooccurrence *all,
                                                   uint32_t index, unsigned worker)
{
    const struct quern_pair_rows own = all->pairs.sides[all->side];
    const struct quern_pair_rows across = all->pairs.sides[quern_other_side(all->side)];
    struct quern_likeness row = all->likenesses[worker];
    for (; row.count > 0; row.count--) {
        row.keys[row.listed[row.count - 1]] = 0;
        row.shared[row.listed[row.count - 1]] = 0;
    }
    const bool known = index != QUERN_NO_INDEX;
    for (uint64_t at = known ? own.starts[index] : 0; known && at < own.starts[index + 1]; at++) {
        const uint64_t end = across.starts[own.others[at] + 1];
        const float value = own.values[at];
        for (uint64_t k = across.starts[own.others[at]]; k < end; k++) {
            const uint32_t other = across.others[k];
            row.listed[row.count] = other;
            row.count += row.shared[other]++ == 0;
            row.keys[other] += value * across.values[k];
        }
    }
    for (size_t k = 0; k < row.count; k++) {
        const uint32_t other = row.listed[k];
        const float shared = (float)row.shared[other];
        const float norms = all->norms[index] * all->norms[other];
        row.keys[other] = norms > 0 ? row.keys[other] / norms * shared / (shared + HALF_TRUST) : 0;
    }
    if (known && all->tags.popularity) add_by_tags(all, index, &row);
    all->likenesses[worker] = row;
    return &all->likenesses[worker];
}
