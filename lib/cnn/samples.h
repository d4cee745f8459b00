/* Reading the images and the right answers that a caller's quern_samples describes. */
#ifndef QUERN_CNN_SAMPLES_H
#define QUERN_CNN_SAMPLES_H

#include "cnn/network.h"

struct quern_source {
    quern_samples samples;
    bool labelled, targeted;
};

/* Returns `status`, with the name of `images` (may be NULL) in front of a failure's message. */
quern_status quern_blame_batch(const quern_images *images, quern_status status, quern_error *err);

/* Checks that `given` suits the network and, if `answers` is set, has labels or targets. */
quern_status quern_source_open(struct quern_source *source, const quern_samples *given,
                               const quern_network *network, bool answers, quern_error *err);

/* Checks that the network has an output for every class of the source's batch. */
quern_status quern_source_check_labels(const struct quern_source *source,
                                       const quern_network *network, quern_error *err);

/* Sample `index` as it is stored, into image[pixels]. */
quern_status quern_source_pixels(const struct quern_source *source, uint64_t index, size_t pixels,
                                 double *image, quern_error *err);

/* The same as pixel * scale - mean. */
quern_status quern_source_image(const struct quern_source *source, uint64_t index, size_t pixels,
                                double scale, const double *mean, double *image, quern_error *err);

/* Its targets[outputs], which for a label are one-hot. `scratch` has room for `outputs`. */
quern_status quern_source_targets(const struct quern_source *source, uint64_t index,
                                  const quern_network *network, float *scratch, double *targets,
                                  quern_error *err);

#endif
