/* Saying what a model from `train --for lists` holds. */
#ifndef SERVING_BLENDS_H
#define SERVING_BLENDS_H

#include "cli/cli.h"

#include <quern/blend.h>

/* The parts that a blend has, in words. */
typedef struct {
    char text[256];
} serving_parts;
serving_parts serving_blend_parts(const quern_model *model);

/* Its parts and its held-out figures, as values of an open record. */
void serving_record_blend(cli_writer *out, const quern_model *model);

/* Tells if the data holds only the sum and the latest time of each pair's events. */
void serving_note_lost_events(const cli_context *cli, const quern_ratings *data);

/* Warns if a blend takes most of its data's pairs as dislikes, as it does with counts that are read
 * as ratings. */
quern_status serving_doubt_ratings(const quern_model *model, const quern_ratings *data,
                                   quern_error *err);

/* What a model of any kind offers to a user whom it does not know, in words. */
const char *serving_default_list(const quern_model *model);

#endif
