/* The ratings that --exclude names, which may be several files. */
#ifndef SERVING_EXCLUSIONS_H
#define SERVING_EXCLUSIONS_H

#include "input/data.h"
#include "serving/id_file.h"

#include <quern/model.h>

typedef struct {
    const quern_model *model;
    const cli_list *paths;
    const input_options *input;
    input_request data;    /* the command's other ratings, if any; opened in the same call */
    const id_file *wanted; /* users whose pairs count even if the model lacks them; may be NULL */
    bool wants_times;      /* keep the times, if all the files have them */
} exclusions_request;

/* Joins the pairs of all the files into *out, which is NULL if there are none, and warns of a file
 * that can exclude nothing. Close *out and the data after a failure too. */
quern_status exclusions_open(cli_context *cli, const exclusions_request *request,
                             quern_ratings **out, quern_error *err);

#endif
