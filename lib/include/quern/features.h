/* Side features: what is known of users or items besides their ratings, such as a genre, tags, a
 * price or a title. Training learns from them, and they place ids that have no ratings.
 * docs/features.md gives the rules.
 *
 * Make them with a builder or read them from text, and pass them in the options of training or of
 * folding in. Threads may share finished features, but not a builder. */
#ifndef QUERN_FEATURES_H
#define QUERN_FEATURES_H

#include <quern/core.h>
#include <quern/import.h>
#include <quern/model.h>
#include <quern/ratings.h>

QUERN_BEGIN_DECLS

#define QUERN_FEATURES_MAX_COLUMNS 4096

typedef struct quern_features quern_features;
typedef struct quern_features_builder quern_features_builder;

/* The numbers are stored in model files. */
typedef enum quern_feature_kind {
    QUERN_FEATURE_CATEGORY = 1, /* a label; the case of ASCII letters is ignored, as in names */
    QUERN_FEATURE_LIST = 2,     /* any number of labels, such as genres or tags */
    QUERN_FEATURE_NUMBER = 3,
    QUERN_FEATURE_TEXT = 4 /* short text, taken as a set of words */
} quern_feature_kind;

typedef struct quern_feature_column {
    quern_id name;
    quern_feature_kind kind;
    uint32_t features; /* that the column gives; one that a single id has is dropped */
} quern_feature_column;

typedef struct quern_features_info {
    size_t size;
    const char *name; /* for messages */
    uint32_t ids;
    uint32_t features; /* of all columns */
    uint32_t column_count;
    const quern_feature_column *columns;
    const char *summary; /* for text that was read: the dialect, and what each column is; or "" */
    const char *doubt;   /* guesses that people should check, or NULL */
} quern_features_info;

/* "category", "list", "number" or "text"; NULL for what is no kind. */
const char *quern_feature_kind_name(quern_feature_kind kind);

/* ---- From memory. After a failure other than QUERN_EINVAL a builder can only be freed. ---- */

/* `name` is what messages call the features; it is copied, and NULL means "the features". The
 * caller owns *out and releases it with quern_features_builder_free(). Fails with QUERN_ENOMEM. */
quern_status quern_features_builder_create(const char *name, quern_features_builder **out,
                                           quern_error *err);

/* Adds a column, and sets *column to its number, counted from 0. Fails with QUERN_EINVAL (no such
 * kind, or a name that is taken), QUERN_ELIMIT or QUERN_ENOMEM. */
quern_status quern_features_add_column(quern_features_builder *builder, quern_id name,
                                       quern_feature_kind kind, uint32_t *column, quern_error *err);

/* The two calls below give each of `count` ids a value in `column`, and copy what they are given.
 * An id may come any number of times, in any order: it has all the labels and words that it was
 * given, and the mean of its numbers. They fail with QUERN_EINVAL (a column of another kind, an
 * infinite number, an id or label over QUERN_ID_MAX_LENGTH), QUERN_ELIMIT or QUERN_ENOMEM. */

/* A category, one label of a list, or a text. An empty value is missing. */
quern_status quern_features_add_strings(quern_features_builder *builder, uint32_t column,
                                        const quern_id *ids, const quern_id *values, size_t count,
                                        quern_error *err);

/* NaN is missing. */
quern_status quern_features_add_numbers(quern_features_builder *builder, uint32_t column,
                                        const quern_id *ids, const double *values, size_t count,
                                        quern_error *err);

/* The caller owns *out and releases it with quern_features_free(). Fails with QUERN_EINPUT (there
 * is no id), QUERN_ELIMIT or QUERN_ENOMEM. Afterwards the builder can only be freed. */
quern_status quern_features_builder_finish(quern_features_builder *builder, quern_features **out,
                                           quern_error *err);

/* Accepts NULL. */
void quern_features_builder_free(quern_features_builder *builder);

/* ---- From text: an id and named columns in each row, or rows of an id and a tag. ---- */

typedef struct quern_features_options {
    size_t size;
    quern_side side; /* whose features these are (default: the items') */
    /* "NAME[:KIND],..." sets the kinds of columns, each given by its name in the header or by its
     * position from 1. Where there is no header it also names them, in order. The kinds are id,
     * category, list, number, text, date, flag, postcode and skip. NULL infers them all. */
    const char *columns;
    /* For folding in: read the columns as this model was trained on them. May be NULL. */
    const quern_model *model;
    /* These seven are as in quern_import_options. */
    quern_header_rule header;
    quern_quoting quoting;
    const char *separator, *missing;
    quern_decimal decimal;
    quern_date_order date_order;
    bool skip_bad;
    quern_progress_fn progress; /* `done` counts bytes of the stream */
    void *progress_user;
} quern_features_options;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_features_options_init(quern_features_options *options, size_t size);

/* Reads all of `stream`. The caller owns *out and releases it with quern_features_free(). Bad text
 * fails as quern/import.h describes. Also fails with QUERN_EINVAL (a wrong option, or a model that
 * has no features for that side), QUERN_ECORRUPT, QUERN_ENOMEM or QUERN_ECANCELLED. */
quern_status quern_features_read(const quern_stream *stream, const quern_features_options *options,
                                 quern_features **out, quern_error *err);

/* ---- Finished features ---- */

/* Valid until the features are freed. Never fails. */
const quern_features_info *quern_features_describe(const quern_features *features);

/* The ids in the order in which they first came. No bytes for an index beyond them. */
quern_id quern_features_id(const quern_features *features, uint32_t index);

/* Accepts NULL. */
void quern_features_free(quern_features *features);

QUERN_END_DECLS

#endif
