/* --item-features and --user-features, as train and fold-in read them. */
#ifndef INPUT_FEATURES_H
#define INPUT_FEATURES_H

#include "input/data.h"

#include <quern/features.h>

/* Arrays are by quern_side. */
typedef struct {
    const char *paths[2], *columns[2];
    quern_features *read[2]; /* NULL where there is no path */
} input_features;

extern const cli_group input_features_group;

static inline bool input_features_given(const input_features *features)
{
    return features->paths[QUERN_USERS] || features->paths[QUERN_ITEMS];
}

/* Reads the files that were given, and says what their columns were taken for. For folding in, they
 * are read as `model` was trained; otherwise that is NULL. Close them after a failure too. */
quern_status input_features_read(cli_context *cli, input_features *features,
                                 const input_options *input, const quern_model *model,
                                 quern_error *err);

/* Says how many ids of `data` have features, and warns if none has. */
quern_status input_features_match_ratings(const cli_context *cli, const input_features *features,
                                          const quern_ratings *data, quern_error *err);

/* Says how many of the ids are new to `model`. */
quern_status input_features_match_model(const cli_context *cli, const input_features *features,
                                        const quern_model *model, quern_error *err);

void input_features_close(input_features *features);

#endif
