/* An open model, as the rest of the library sees it. formats/model.md specifies the file. */
#ifndef QUERN_MODEL_MODEL_H
#define QUERN_MODEL_MODEL_H

#include "base/finite.h"
#include "model/factors.h"
#include "model/kind.h"
#include "model/posterior.h"
#include "ratings/ids.h"

#define QUERN_SEEN_ITEMS "seen_items"
#define QUERN_SEEN_OFFSETS "seen_offsets"
#define QUERN_RESUME "resume"

/* Between two reports of progress, in a pass over rows that does little with each. */
enum { QUERN_ROWS_PER_REPORT = 1 << 12 };

struct quern_side_columns {
    const char *factors, *biases, *counts;
};
extern const struct quern_side_columns quern_model_columns[2];

struct quern_model_side {
    struct quern_ids ids;
    const struct quern_column *factors, *biases, *counts;
};

struct quern_model {
    quern_file *file;
    const struct quern_model_kind *kind;
    void *own;            /* the kind's */
    size_t scratch_bytes; /* that the kind needs to prepare a query */
    bool repeats;         /* lists may hold what the user has had */
    quern_model_spec spec;
    quern_model_info info;
    size_t stride;
    struct quern_model_side sides[2];
    const struct quern_column *seen_offsets, *seen_items, *resume; /* NULL if absent */
    struct quern_stored_posterior posterior;                       /* if it `has_spreads` */
    const struct quern_row_kernels *kernels;
    _Atomic(struct quern_survey *) *surveys; /* [2] */
};

/* Opens `file` as a model, and owns it even if that fails. */
quern_status quern_model_adopt(quern_file *file, quern_model **out, quern_error *err);

static inline const struct quern_ids *quern_model_ids(const quern_model *model, quern_side side)
{
    return &model->sides[side].ids;
}

/* Whether a row has ratings behind it, or was placed by its features. */
static inline bool quern_row_is_informed(const quern_model *model, uint32_t ratings, float bias)
{
    return ratings > 0 || (model->info.has_spreads && bias != 0);
}

/* Whether a user's row says anything. Under the confidence loss, release 1 gave a user whose
 * counts were all 0 a count, and factors that had decayed to about 1e-21. */
bool quern_user_is_known(const quern_model *model, const float *factors, size_t ratings);

/* What a checkpoint stored, in place and finite. *count is 0 for any other model. */
quern_status quern_model_resume(const quern_model *model, const double **state, size_t *count,
                                quern_error *err);

/* QUERN_EINVAL unless `side` is one, and has rows [first, first + count). */
quern_status quern_model_check_range(const quern_model *model, quern_side side, uint32_t first,
                                     uint32_t count, quern_error *err);

/* QUERN_ELIMIT, for a score that overflows though all its terms are finite. The file is sound. */
quern_status quern_model_overflows(const quern_model *model, quern_error *err);

/* Reads the whole side the first time. Safe from any thread. */
quern_status quern_model_survey(const quern_model *model, quern_side side,
                                const struct quern_survey **out, quern_error *err);

/* The spec, to and from a file's properties. */
quern_status quern_spec_write(const quern_model_spec *spec, struct quern_writer *writer,
                              quern_error *err);
quern_status quern_spec_read(const quern_file *file, quern_model_spec *spec, quern_error *err);

#endif
