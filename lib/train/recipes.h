/* A recipe serves one purpose with nothing to tune: it holds out a slice of the data, calls
 * solvers, and picks or blends their results. train.c lists them by quern_purpose. */
#ifndef QUERN_TRAIN_RECIPES_H
#define QUERN_TRAIN_RECIPES_H

#include "train/trainer.h"

/* As quern_train(). */
typedef quern_status quern_recipe(struct quern_trainer *trainer, quern_model **out,
                                  quern_train_result *result, quern_error *err);

quern_recipe quern_train_for_lists, quern_train_for_ratings;

#endif
