/* Networks, images and plain reference code for the tests. */
#include "cnn/cases.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char small_config[] = "L = 3;\nLC = 1;\nLF = 2;\nwd_input = [6];\nht_input = [6];\n"
                            "ch_input = [1,4];\nwd_pad_added = [1];\nwd_filter = [3];\n"
                            "strides = [1];\nwd_subimage_pool = [2];\nfull_neurons = [8,3];\n";

quern_network *make_network(const char *config, quern_precision precision)
{
    quern_network_options options;
    quern_network *network;
    quern_network_options_init(&options, sizeof options);
    options.precision = precision;
    ASSERT_OK(quern_network_create(config, strlen(config), NULL, &options, &network, &err));
    return network;
}

quern_evaluator *make_evaluator(const quern_network *network, quern_network_loss loss,
                                quern_products products, unsigned threads)
{
    quern_evaluator_options options;
    quern_evaluator *evaluator;
    quern_evaluator_options_init(&options, sizeof options);
    options.loss = loss;
    options.products = products;
    options.threads = threads;
    ASSERT_OK(quern_evaluator_create(network, &options, &evaluator, &err));
    return evaluator;
}

void use_kernels(int index)
{
#ifdef __x86_64__
    static const char *const names[KERNEL_SETS] = {"portable", "sse2", "avx2", "avx512"};
#else
    static const char *const names[KERNEL_SETS] = {"portable", "neon", "neon", "neon"};
#endif
    ck_assert_int_eq(setenv("QUERN_KERNELS", names[index], 1), 0);
}

static unsigned between(struct quern_random *random, unsigned low, unsigned high)
{
    return low + (unsigned)quern_random_below(random, high - low + 1);
}

static void print_list(FILE *out, const char *name, const unsigned *values, unsigned count)
{
    (void)fprintf(out, "%s = [", name);
    for (unsigned i = 0; i < count; i++)
        (void)fprintf(out, "%u ", values[i]);
    (void)fputs("];\n", out);
}

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

void random_config(struct quern_random *random, char *text, size_t capacity)
{
    unsigned convolutions = between(random, 0, 3), dense = between(random, 1, 3);
    unsigned height = between(random, 1, 18), width = between(random, 4, 18);
    unsigned channels[4] = {between(random, 1, 4)}, pads[3], filters[3], strides[3], pools[3];
    unsigned neurons[3];
    FILE *out = fmemopen(text, capacity, "w");
    (void)fprintf(out, "LC = %u; ht_input = %u; wd_input = %u;\n", convolutions, height, width);
    for (unsigned m = 0; m < convolutions; m++) {
        channels[m + 1] = between(random, 1, between(random, 0, 1) ? 35 : 8);
        pads[m] = between(random, 0, 2);
        filters[m] = between(random, 1, least(5, least(height, width) + 2 * pads[m]));
        strides[m] = between(random, 0, 2) ? 1 : between(random, 2, 3);
        height = (height + 2 * pads[m] - filters[m]) / strides[m] + 1;
        width = (width + 2 * pads[m] - filters[m]) / strides[m] + 1;
        pools[m] = between(random, 1, least(3, least(height, width)));
        height /= pools[m];
        width /= pools[m];
    }
    for (unsigned m = 0; m < dense; m++)
        neurons[m] = between(random, m + 1 < dense ? 4 : 1, 13);
    print_list(out, "ch_input", channels, convolutions + 1);
    print_list(out, "wd_pad_added", pads, convolutions);
    print_list(out, "wd_filter", filters, convolutions);
    print_list(out, "strides", strides, convolutions);
    print_list(out, "wd_subimage_pool", pools, convolutions);
    print_list(out, "full_neurons", neurons, dense);
    ck_assert_int_eq(fclose(out), 0);
}

double *zeros(size_t count)
{
    double *values = calloc(count + 1, sizeof *values);
    if (!values) abort();
    return values;
}

double *random_values(struct quern_random *random, size_t count)
{
    double *values = zeros(count);
    for (size_t i = 0; i < count; i++)
        values[i] = quern_random_normal(random);
    return values;
}

quern_images *banded_images(size_t count, uint64_t seed)
{
    static const int64_t classes[] = {7, 8, 20};
    struct quern_random random = {seed};
    quern_images_options options;
    quern_images_writer *writer;
    quern_images *images;
    quern_images_options_init(&options, sizeof options);
    options.height = options.width = 6;
    options.pixel_type = QUERN_PIXEL_U8;
    options.labelled = true;
    ASSERT_OK(quern_images_writer_create(NULL, &options, &writer, &err));
    for (size_t i = 0; i < count; i++) {
        uint8_t pixels[36];
        for (size_t p = 0; p < 36; p++)
            pixels[p] = (uint8_t)(between(&random, 0, 150) + (p / 12 == i % 3 ? 100 : 0));
        ASSERT_OK(quern_images_writer_add(writer, pixels, &classes[i % 3], NULL, 1, &err));
    }
    ASSERT_OK(quern_images_writer_finish(writer, &images, &err));
    quern_images_writer_free(writer);
    return images;
}

size_t pixels_of(const quern_network *network)
{
    const quern_network_info *info = quern_network_describe(network);
    return (size_t)info->channels * info->height * info->width;
}

quern_samples samples_of(const double *pixels, size_t count)
{
    quern_samples samples;
    quern_samples_init(&samples, sizeof samples, NULL);
    samples.pixels = pixels;
    samples.pixel_type = QUERN_PIXEL_F64;
    samples.count = count;
    return samples;
}

struct tensor {
    size_t channels, height, width;
    double *values;
};

static double filter_at(const quern_layer_info *layer, const double *filter, struct tensor in,
                        size_t y, size_t x)
{
    double sum = 0;
    for (size_t c = 0; c < in.channels; c++) {
        for (size_t k = 0; k < (size_t)layer->filter * layer->filter; k++, filter++) {
            /* In the padding these wrap around, or pass the end. */
            size_t row = y * layer->stride + k / layer->filter - layer->padding;
            size_t column = x * layer->stride + k % layer->filter - layer->padding;
            if (row < in.height && column < in.width)
                sum += *filter * in.values[(c * in.height + row) * in.width + column];
        }
    }
    return sum;
}

static struct tensor plain_layer(const quern_layer_info *layer, const double *weights,
                                 struct tensor in, bool last)
{
    size_t pool = layer->filter ? layer->pool : 1, fan_in = layer->weights / layer->channels;
    struct tensor out = {layer->channels, layer->height / pool, layer->width / pool, NULL};
    size_t windows = out.height * out.width;
    out.values = zeros(out.channels * windows);
    for (size_t i = 0; i < out.channels * windows; i++) {
        size_t c = i / windows, y = i % windows / out.width * pool, x = i % out.width * pool;
        for (size_t k = 0; k < pool * pool; k++) {
            const double *filter = weights + c * fan_in;
            double sum = weights[layer->weights + c] +
                         (layer->filter ? filter_at(layer, filter, in, y + k / pool, x + k % pool)
                                        : inner(filter, in.values, fan_in));
            if (last || sum > out.values[i]) out.values[i] = sum;
        }
    }
    return out;
}

void plain_forward(const quern_network *network, const double *weights, const double *image,
                   double *outputs)
{
    const quern_network_info *info = quern_network_describe(network);
    struct tensor x = {info->channels, info->height, info->width, zeros(pixels_of(network))};
    memcpy(x.values, image, pixels_of(network) * sizeof *image);
    for (uint32_t m = 0; m < info->layers; m++) {
        const quern_layer_info *layer = quern_network_layer(network, m);
        struct tensor y =
            plain_layer(layer, weights + layer->first_parameter, x, m + 1 == info->layers);
        free(x.values);
        x = y;
    }
    memcpy(outputs, x.values, info->outputs * sizeof *outputs);
    free(x.values);
}

quern_status collect(uint64_t first, size_t count, const void *values, size_t bytes, void *user,
                     quern_error *error)
{
    struct collector *all = user;
    (void)error;
    ck_assert_uint_eq(first, all->samples);
    ck_assert_uint_eq(bytes, count * all->per_sample * all->precision);
    for (size_t i = 0; i < count * all->per_sample; i++)
        all->values[first * all->per_sample + i] = all->precision == QUERN_PRECISION_F32
                                                       ? (double)((const float *)values)[i]
                                                       : ((const double *)values)[i];
    all->samples += count;
    return QUERN_OK;
}

double *whole_jacobian(quern_evaluator *evaluator, const quern_network *network,
                       const quern_samples *samples, int layer)
{
    const quern_network_info *info = quern_network_describe(network);
    const quern_layer_info *sizes = quern_network_layer(network, (uint32_t)layer);
    size_t row = sizes ? (size_t)sizes->channels * sizes->height * sizes->width : info->parameters;
    struct collector all = {info->precision, row * info->outputs, 0, NULL};
    all.values = zeros(all.per_sample * samples->count);
    ASSERT_OK(sizes ? quern_evaluator_layer_jacobian(evaluator, samples, (uint32_t)layer, collect,
                                                     &all, &err)
                    : quern_evaluator_jacobian(evaluator, samples, collect, &all, &err));
    ck_assert_uint_eq(all.samples, samples->count);
    return all.values;
}

double inner(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

void assert_close(const char *what, const double *got, const double *expected, size_t count,
                  double tolerance)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(expected[i]));
    for (size_t i = 0; i < count; i++)
        if (!(fabs(got[i] - expected[i]) <= tolerance * largest))
            ck_abort_msg("%s[%zu] is %.17g, not %.17g", what, i, got[i], expected[i]);
}
