/* The parts of a blend that come from side features. A side's *tags* are its positive features, as
 * links from each id. */
#ifndef QUERN_SOLVERS_NEIGHBOURS_CONTENT_H
#define QUERN_SOLVERS_NEIGHBOURS_CONTENT_H

#include "features/features.h"
#include "solvers/neighbours/neighbours.h"

/* Gives tags to the ids of `features`, in place of any that they had. `rows` are theirs, and
 * indices[i] is the place of their id i in `ids`. An id with QUERN_NO_INDEX is appended to those.
 */
quern_status quern_tags_set(struct quern_graph *tags, struct quern_id_list *ids,
                            const quern_features *features, const struct quern_feature_rows *rows,
                            uint32_t *indices, quern_error *err);

/* Tags weighed by tf-idf, so that the product of two ids' rows is their cosine. The ids are the
 * matrix's items, and the features its users. Only ids with wanted[id] (may be NULL) are listed
 * under their features. Release the matrix after a failure too. */
quern_status quern_tags_matrix(struct quern_pairs_matrix *matrix, const struct quern_graph *tags,
                               uint32_t count, const bool *wanted, const struct quern_job *job,
                               quern_error *err);

/* Links each item to those with the most alike tags, among the items that some history has.
 * Replaces the graph, which is to be released after a failure too. */
quern_status quern_lookalikes_find(struct quern_graph *graph, const struct quern_graph *tags,
                                   const struct quern_events *histories, uint32_t width,
                                   const struct quern_job *job, quern_error *err);

/* Links each feature of users to the items that its users like more often than others do, by how
 * much more. Release the graph after a failure too. */
quern_status quern_fans_find(struct quern_graph *graph, const struct quern_blend *blend,
                             const struct quern_graph *tags, const struct quern_events *histories,
                             const struct quern_job *job, quern_error *err);

/* Finds all of those that the parts' tags allow. A `width` of 0 leaves the lookalikes out.
 * Newcomers are the items that no history has, and those with young[item] (may be NULL) that few
 * have. */
quern_status quern_content_fit(struct quern_blend_parts *parts, const struct quern_blend *blend,
                               const struct quern_events *histories, uint32_t width,
                               const bool *young, const struct quern_job *job, quern_error *err);

#endif
