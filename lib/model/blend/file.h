/* A blend's file: its columns, and reading rows of them with the checks that they need. */
#ifndef QUERN_MODEL_BLEND_FILE_H
#define QUERN_MODEL_BLEND_FILE_H

#include "model/blend/parts.h"
#include "model/model.h"

/* Besides those of every model. A graph's three are starts, items and weights. */
enum quern_blend_column {
    QUERN_HISTORY_ITEMS,
    QUERN_HISTORY_AMOUNTS,
    QUERN_HISTORY_TIMES,
    QUERN_ITEM_WEIGHTS,
    QUERN_ITEM_GAINS,
    QUERN_ITEM_TRENDS,
    QUERN_GRAPH_COLUMNS,
    QUERN_BLEND_COLUMNS = QUERN_GRAPH_COLUMNS + 3 * QUERN_STORED_GRAPHS
};

struct quern_blend_column_name {
    const char *name;
    enum quern_type type;
};
extern const struct quern_blend_column_name quern_blend_columns[QUERN_BLEND_COLUMNS];

/* What an open blend keeps in model->own. */
struct quern_blend_file {
    struct quern_blend blend;
    quern_blend_info info;
    const struct quern_column *columns[QUERN_BLEND_COLUMNS]; /* NULL if absent */
};

static inline const struct quern_blend *quern_blend_of(const quern_model *model)
{
    return &((const struct quern_blend_file *)model->own)->blend;
}

/* The spec, the settings, the weights and what was measured, to and from a file. */
quern_status quern_blend_settings_write(const quern_model_spec *spec,
                                        const struct quern_blend_file *own,
                                        struct quern_writer *writer, quern_error *err);
quern_status quern_blend_spec_read(const quern_file *file, quern_model_spec *spec,
                                   quern_error *err);
quern_status quern_blend_settings_read(const quern_file *file, struct quern_blend_file *own,
                                       quern_error *err);

/* The name of each column of weights, then NULL. */
const char *quern_blend_weights_column(size_t index);

/* For the kind's table. */
quern_status quern_blend_open(quern_model *model, quern_error *err);
quern_status quern_blend_verify(const quern_model *model, quern_progress_fn progress, void *user,
                                quern_error *err);
quern_status quern_blend_survey_file(const quern_model *model, quern_side side,
                                     struct quern_survey *survey, quern_error *err);

/* All of one of the items' columns. Only its checksums are checked. */
quern_status quern_blend_item_column(const quern_model *model, enum quern_blend_column column,
                                     const float **out, quern_error *err);

/* The items' factors and gains, likewise. */
quern_status quern_blend_item_rows(const quern_model *model, struct quern_item_rows *out,
                                   quern_error *err);

/* QUERN_NO_INDEX has an empty history. */
quern_status quern_blend_history(const quern_model *model, uint32_t user, struct quern_history *out,
                                 quern_error *err);

/* Checks them all, and views them in the file: they are not to be changed or released. */
quern_status quern_blend_histories(const quern_model *model, const struct quern_job *job,
                                   struct quern_events *out, quern_error *err);
struct quern_history quern_basket_history(const quern_basket *basket);
quern_status quern_blend_walk(const quern_model *model, struct quern_history history,
                              struct quern_walk *out, quern_error *err);

/* An item's links, whose items rise in a sound file. They are not checked against the range. */
struct quern_stored_links {
    size_t count;
    const uint32_t *items;
    const float *weights;
};
quern_status quern_blend_links(const quern_model *model, enum quern_graph_name graph, uint32_t item,
                               struct quern_stored_links *out, quern_error *err);

/* Copies a graph whose links are checked; an absent one is left zeroed. Release it after a failure
 * too. */
quern_status quern_blend_graph(const quern_model *model, enum quern_graph_name name,
                               const struct quern_job *job, struct quern_graph *graph,
                               quern_error *err);

/* Adds to *sum what an entry's links and repeats give `item`, before its gain. */
quern_status quern_blend_add_sparse(const quern_model *model, const struct quern_entry *entry,
                                    uint32_t item, float *sum, quern_error *err);

#endif
