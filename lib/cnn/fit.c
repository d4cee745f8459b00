/* Fitting a new network to its training images: the preprocessing and the labels. */
#include "base/alloc.h"
#include "base/machine.h"
#include "cnn/samples.h"
#include "cnn/train.h"

#include <inttypes.h>
#include <math.h>

enum { REPORT_VALUES = 1 << 20 };

/* 8-bit pixels are divided by 255, as in simpleNN. Others are brought to the same range. */
static double divisor_for(double largest)
{
    if (largest == 0) return 1;
    return largest > 32 && largest <= 255 ? 255 : largest;
}

static double add_image(const double *image, size_t pixels, double *sum, double largest)
{
    uint64_t mode = quern_float_mode_enter();
    for (size_t i = 0; i < pixels; i++) {
        sum[i] += image[i];
        if (fabs(image[i]) > largest) largest = fabs(image[i]);
    }
    quern_float_mode_restore(mode);
    return largest;
}

quern_status quern_network_fit_preprocessing_to(quern_network *network,
                                                const quern_samples *samples,
                                                quern_progress_fn progress, void *user,
                                                quern_error *err)
{
    size_t pixels = quern_network_pixels(network);
    double *image = NULL, *sum = NULL, largest = 0;
    struct quern_source source;
    quern_status st;
    QUERN_TRY(quern_source_open(&source, samples, network, false, err));
    QUERN_TRY(QUERN_NEW(image, pixels, err));
    QUERN_TRY(QUERN_NEW(sum, pixels, err));
    for (uint64_t i = 0; i < source.samples.count; i++) {
        if (i % (REPORT_VALUES / pixels + 1) == 0)
            QUERN_TRY(quern_report(progress, user, "averaging", i, source.samples.count, err));
        QUERN_TRY(quern_source_pixels(&source, i, pixels, image, err));
        largest = add_image(image, pixels, sum, largest);
    }
    double scale = 1 / divisor_for(largest);
    for (size_t i = 0; i < pixels; i++)
        sum[i] = sum[i] / (double)source.samples.count * scale;
    st = quern_network_set_preprocessing(network, scale, sum, pixels, err);
done:
    quern_free(image);
    quern_free(sum);
    return st;
}

quern_status quern_network_fit_preprocessing(quern_network *network, const quern_images *images,
                                             quern_progress_fn progress, void *user,
                                             quern_error *err)
{
    quern_samples samples;
    quern_samples_init(&samples, sizeof samples, images);
    return quern_network_fit_preprocessing_to(network, &samples, progress, user, err);
}

quern_status quern_network_adopt_labels(quern_network *network, const quern_images *images,
                                        quern_error *err)
{
    uint32_t count = quern_images_describe(images)->classes, outputs = network->shape.info.outputs;
    const int64_t *classes = quern_images_classes(images);
    if (network->labelled || count == 0) return QUERN_OK;
    if (count == outputs) return quern_network_set_labels(network, classes, count, err);

    /* A small set may lack some of the classes 0..K-1, or 1..K. */
    int64_t highest = classes[count - 1], first = highest == outputs;
    if (classes[0] < first || highest > outputs)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "the images have %" PRIu32
                          " distinct labels, but the network has %" PRIu32
                          " outputs; make the last of full_neurons %" PRIu32,
                          count, outputs, count);
    int64_t *labels;
    QUERN_CHECK(QUERN_NEW(labels, outputs, err));
    for (uint32_t k = 0; k < outputs; k++)
        labels[k] = first + k;
    quern_status st = quern_network_set_labels(network, labels, outputs, err);
    quern_free(labels);
    return st;
}
