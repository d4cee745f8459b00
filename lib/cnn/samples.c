/* Reading samples from a batch file or from the caller's arrays. */
#include "cnn/samples.h"

#include "base/options.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <string.h>

static const quern_samples defaults = {.size = sizeof defaults, .pixel_type = QUERN_PIXEL_F32};

void quern_samples_init(quern_samples *samples, size_t size, const quern_images *images)
{
    quern_samples all = defaults;
    all.images = images;
    all.count = images ? quern_images_describe(images)->count : 0;
    quern_struct_store(samples, size, &all, sizeof all);
}

quern_status quern_blame_batch(const quern_images *images, quern_status status, quern_error *err)
{
    if (status != QUERN_OK && images)
        quern_error_prefix(err, "%s: ", quern_file_name(quern_images_file(images)));
    return status;
}

static quern_status open_batch(struct quern_source *source, const quern_network_info *network,
                               bool answers, quern_error *err)
{
    const quern_samples *samples = &source->samples;
    const quern_images_info *batch = quern_images_describe(samples->images);
    if (batch->channels != network->channels || batch->height != network->height ||
        batch->width != network->width)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "the images are %" PRIu32 "x%" PRIu32 "x%" PRIu32
                          " (channels x height x width), but the network takes %" PRIu32 "x%" PRIu32
                          "x%" PRIu32 "; make ch_input, ht_input and wd_input agree with them",
                          batch->channels, batch->height, batch->width, network->channels,
                          network->height, network->width);
    if (!samples->indices && quern_add(samples->first, samples->count) > batch->count)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "%" PRIu64 " images from number %" PRIu64
                          " do not fit a batch of %" PRIu64,
                          samples->count, samples->first, batch->count);
    if (answers && batch->targets && batch->targets != network->outputs)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "the images have %" PRIu32 " targets each, but the network has %" PRIu32
                          " outputs; make the last of full_neurons agree with them",
                          batch->targets, network->outputs);
    source->labelled = batch->classes != 0;
    source->targeted = batch->targets != 0;
    return QUERN_OK;
}

static quern_status open_arrays(struct quern_source *source, quern_error *err)
{
    const quern_samples *samples = &source->samples;
    if (!samples->pixels)
        return QUERN_FAIL(err, QUERN_EINVAL, "the samples have neither a batch nor pixels");
    if (samples->indices || samples->first)
        return QUERN_FAIL(err, QUERN_EINVAL, "`indices` and `first` apply only to a batch");
    if (samples->pixel_type < QUERN_PIXEL_U8 || samples->pixel_type > QUERN_PIXEL_F64)
        return QUERN_FAIL(err, QUERN_EINVAL, "the samples' pixel type is unknown");
    if (samples->labels && samples->targets)
        return QUERN_FAIL(err, QUERN_EINVAL, "the samples have both labels and targets; give one");
    source->labelled = samples->labels != NULL;
    source->targeted = samples->targets != NULL;
    return QUERN_OK;
}

quern_status quern_source_open(struct quern_source *source, const quern_samples *given,
                               const quern_network *network, bool answers, quern_error *err)
{
    source->samples = defaults;
    QUERN_CHECK(quern_struct_load(&source->samples, sizeof defaults, given, err));
    if (source->samples.count == 0) return QUERN_FAIL(err, QUERN_EINVAL, "there are no samples");
    const quern_images *images = source->samples.images;
    quern_status st =
        images ? open_batch(source, &network->shape.info, answers, err) : open_arrays(source, err);
    if (st == QUERN_OK && answers && !source->labelled && !source->targeted)
        st = QUERN_FAIL(err, QUERN_EINPUT,
                        "the images have no labels or targets to compare the outputs with");
    return quern_blame_batch(images, st, err);
}

/* Which image of the batch a sample is. */
static uint64_t image_number(const quern_samples *samples, uint64_t index)
{
    return samples->indices ? samples->indices[index] : samples->first + index;
}

static quern_status copy_pixels(const quern_samples *samples, uint64_t index, size_t pixels,
                                double *image, quern_error *err)
{
    size_t first = index * pixels;
    if (samples->pixel_type == QUERN_PIXEL_U8)
        for (size_t i = 0; i < pixels; i++)
            image[i] = ((const uint8_t *)samples->pixels)[first + i];
    else if (samples->pixel_type == QUERN_PIXEL_F32)
        for (size_t i = 0; i < pixels; i++)
            image[i] = (double)((const float *)samples->pixels)[first + i];
    else
        memcpy(image, (const double *)samples->pixels + first, pixels * sizeof *image);
    if (quern_finite_in(image, pixels, QUERN_PRECISION_F64)) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL, "sample %" PRIu64 " has a pixel that is not finite",
                      index);
}

quern_status quern_source_pixels(const struct quern_source *source, uint64_t index, size_t pixels,
                                 double *image, quern_error *err)
{
    const quern_samples *samples = &source->samples;
    return samples->images
               ? quern_images_gather(samples->images, NULL, image_number(samples, index), 1,
                                     QUERN_PIXEL_F64, image, err)
               : copy_pixels(samples, index, pixels, image, err);
}

quern_status quern_source_image(const struct quern_source *source, uint64_t index, size_t pixels,
                                double scale, const double *mean, double *image, quern_error *err)
{
    QUERN_CHECK(quern_source_pixels(source, index, pixels, image, err));
    for (size_t i = 0; i < pixels; i++)
        image[i] = image[i] * scale - mean[i];
    return QUERN_OK;
}

static quern_status find_output(const quern_samples *samples, const quern_network *network,
                                int64_t label, uint32_t *output, quern_error *err)
{
    uint32_t outputs = network->shape.info.outputs;
    if (network->labelled) {
        if (quern_network_find_label(network, label, output)) return QUERN_OK;
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "an image has the label %" PRId64 ", which the network has no output "
                          "for; label the images as those it was trained on",
                          label);
    }
    if (samples->images && quern_images_describe(samples->images)->classes == outputs) {
        const int64_t *classes = quern_images_classes(samples->images);
        for (*output = 0; *output < outputs; ++*output)
            if (classes[*output] == label) return QUERN_OK;
    }
    *output = (uint32_t)label;
    if (label >= 0 && label < outputs) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT,
                      "an image has the label %" PRId64
                      ", but the network's outputs stand for 0 to %" PRIu32,
                      label, outputs - 1);
}

static quern_status output_for(const quern_samples *samples, const quern_network *network,
                               int64_t label, uint32_t *output, quern_error *err)
{
    return quern_blame_batch(samples->images, find_output(samples, network, label, output, err),
                             err);
}

quern_status quern_source_check_labels(const struct quern_source *source,
                                       const quern_network *network, quern_error *err)
{
    const quern_images *images = source->samples.images;
    uint32_t output;
    for (uint32_t k = 0; k < quern_images_describe(images)->classes; k++)
        QUERN_CHECK(
            output_for(&source->samples, network, quern_images_classes(images)[k], &output, err));
    return QUERN_OK;
}

static quern_status read_label(const quern_samples *samples, uint64_t index,
                               const quern_network *network, double *targets, quern_error *err)
{
    int64_t label;
    uint32_t output;
    if (samples->images)
        QUERN_CHECK(quern_images_gather_labels(samples->images, NULL, image_number(samples, index),
                                               1, &label, err));
    else
        label = samples->labels[index];
    QUERN_CHECK(output_for(samples, network, label, &output, err));
    for (uint32_t k = 0; k < network->shape.info.outputs; k++)
        targets[k] = k == output;
    return QUERN_OK;
}

quern_status quern_source_targets(const struct quern_source *source, uint64_t index,
                                  const quern_network *network, float *scratch, double *targets,
                                  quern_error *err)
{
    const quern_samples *samples = &source->samples;
    size_t outputs = network->shape.info.outputs;
    if (source->labelled) return read_label(samples, index, network, targets, err);
    if (!samples->images) {
        memcpy(targets, samples->targets + index * outputs, outputs * sizeof *targets);
        if (quern_finite_in(targets, outputs, QUERN_PRECISION_F64)) return QUERN_OK;
        return QUERN_FAIL(err, QUERN_EINVAL, "sample %" PRIu64 " has a target that is not finite",
                          index);
    }
    QUERN_CHECK(quern_images_gather_targets(samples->images, NULL, image_number(samples, index), 1,
                                            scratch, err));
    for (size_t k = 0; k < outputs; k++)
        targets[k] = (double)scratch[k];
    return QUERN_OK;
}
