/* One epoch of SGD: workers take tiles from the scheduler, decode them and run the kernel. */
#ifndef QUERN_SOLVERS_SGD_SGD_H
#define QUERN_SOLVERS_SGD_SGD_H

#include "kernels/sgd.h"
#include "model/factors.h"
#include "train/trainer.h"

struct quern_sgd;

/* The arguments must outlive *out. */
quern_status quern_sgd_create(const struct quern_trainer *trainer,
                              const quern_train_options *settled, const struct quern_sample *sample,
                              const struct quern_factors *factors, struct quern_sgd **out,
                              quern_error *err);
void quern_sgd_free(struct quern_sgd *sgd);

/* Runs epoch number report->epoch with the step `lr`, or as much of it as fits before `deadline`.
 * Sets the report's updates and times, and its train_loss to the mean standardized loss. */
quern_status quern_sgd_epoch(struct quern_sgd *sgd, double lr, double deadline, quern_epoch *report,
                             quern_error *err);

/* The factors as the kernels see them, without steps. */
struct quern_sgd_model quern_sgd_model_of(const struct quern_trainer *trainer,
                                          const quern_train_options *settled,
                                          const struct quern_factors *factors);

#endif
