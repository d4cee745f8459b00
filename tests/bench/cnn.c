/* Times a network's passes on random images, as cnn_peer.py does for PyTorch.
 *
 *     cnn NET.config SAMPLES THREADS [JOB [REPEATS [f64]]]
 *
 * Prints each job's best time after a first run, in microseconds an image. */
#include "base/machine.h"
#include "base/random.h"

#include <quern/network_evaluator.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct work {
    quern_evaluator *evaluator;
    quern_samples samples;
    double *outputs, *direction, *result;
};

static quern_error err;

static void check(quern_status status)
{
    if (status == QUERN_OK) return;
    (void)fprintf(stderr, "cnn: %s\n", err.message);
    exit(1);
}

static void *need(void *pointer, const char *what)
{
    if (pointer) return pointer;
    perror(what);
    exit(1);
}

static quern_status forward(struct work *w)
{
    return quern_evaluator_predict(w->evaluator, &w->samples, w->outputs, NULL, &err);
}

static quern_status gradient(struct work *w)
{
    return quern_evaluator_loss(w->evaluator, &w->samples, NULL, NULL, w->result, &err);
}

static quern_status linearize(struct work *w)
{
    return quern_evaluator_linearize(w->evaluator, &w->samples, NULL, &err);
}

static quern_status gauss_newton(struct work *w)
{
    return quern_evaluator_gauss_newton(w->evaluator, w->direction, w->result, &err);
}

static quern_status discard(uint64_t first, size_t count, const void *values, size_t bytes,
                            void *user, quern_error *error)
{
    (void)user, (void)first, (void)count, (void)values, (void)bytes, (void)error;
    return QUERN_OK;
}

static quern_status full_jacobian(struct work *w)
{
    return quern_evaluator_jacobian(w->evaluator, &w->samples, discard, NULL, &err);
}

static quern_status trace_kernel(struct work *w)
{
    return quern_evaluator_kernel(w->evaluator, &w->samples, NULL, QUERN_KERNEL_TRACE, discard,
                                  NULL, &err);
}

static quern_status gradient_norms(struct work *w)
{
    return quern_evaluator_gradient_norms(w->evaluator, &w->samples, w->outputs, &err);
}

static const struct job {
    const char *name;
    quern_status (*run)(struct work *);
    quern_products products;
    bool alone; /* run only when it is named */
} jobs[] = {
    {"forward", forward, QUERN_PRODUCTS_AUTO},
    {"gradient", gradient, QUERN_PRODUCTS_AUTO},
    {"layer-jacobians", linearize, QUERN_PRODUCTS_STORED},
    {"gauss-newton", gauss_newton, QUERN_PRODUCTS_AUTO},
    {"gauss-newton-stored", gauss_newton, QUERN_PRODUCTS_STORED},
    {"gauss-newton-matrix-free", gauss_newton, QUERN_PRODUCTS_MATRIX_FREE},
    {"full-jacobian", full_jacobian, QUERN_PRODUCTS_AUTO},
    {"gradient-norms", gradient_norms, QUERN_PRODUCTS_AUTO},
    {"trace-kernel", trace_kernel, QUERN_PRODUCTS_AUTO, true},
};

static double best_seconds(const struct job *job, const quern_network *network, struct work *work,
                           unsigned threads, size_t repeats)
{
    quern_evaluator_options options;
    quern_evaluator_options_init(&options, sizeof options);
    options.products = job->products;
    options.threads = threads;
    check(quern_evaluator_create(network, &options, &work->evaluator, &err));
    if (job->run == gauss_newton) check(linearize(work));
    check(job->run(work));
    double best = (double)INFINITY;
    for (size_t i = 0; i < repeats; i++) {
        double start = quern_seconds();
        check(job->run(work));
        best = fmin(best, quern_seconds() - start);
    }
    quern_evaluator_free(work->evaluator);
    return best;
}

static quern_network *read_network(const char *path, bool doubles)
{
    static char text[QUERN_NETWORK_MAX_CONFIG_BYTES];
    quern_network *network;
    FILE *file = need(fopen(path, "rb"), path);
    size_t length = fread(text, 1, sizeof text, file);
    (void)fclose(file);
    quern_network_options options;
    quern_network_options_init(&options, sizeof options);
    if (doubles) options.precision = QUERN_PRECISION_F64;
    check(quern_network_create(text, length, path, &options, &network, &err));
    return network;
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        (void)fputs("usage: cnn NET.config SAMPLES THREADS [JOB [REPEATS [f64]]]\n", stderr);
        return 2;
    }
    quern_network *network = read_network(argv[1], argc > 6 && strcmp(argv[6], "f64") == 0);
    const quern_network_info *info = quern_network_describe(network);
    size_t count = strtoul(argv[2], NULL, 10), repeats = argc > 5 ? strtoul(argv[5], NULL, 10) : 5;
    unsigned threads = (unsigned)strtoul(argv[3], NULL, 10);
    size_t values = count * info->channels * info->height * info->width;
    float *pixels = need(calloc(values, sizeof *pixels), "cnn");
    double *targets = need(calloc(count * info->outputs, sizeof *targets), "cnn");
    struct work work = {.outputs = need(calloc(count * info->outputs, sizeof(double)), "cnn"),
                        .direction = need(calloc(info->parameters, sizeof(double)), "cnn"),
                        .result = need(calloc(info->parameters, sizeof(double)), "cnn")};
    struct quern_random random = {1};
    for (size_t i = 0; i < values; i++)
        pixels[i] = (float)quern_random_normal(&random);
    for (size_t i = 0; i < info->parameters; i++)
        work.direction[i] = quern_random_normal(&random);
    quern_samples_init(&work.samples, sizeof work.samples, NULL);
    work.samples.count = count;
    work.samples.pixels = pixels;
    work.samples.targets = targets;

    for (const struct job *job = jobs; job < jobs + sizeof jobs / sizeof *jobs; job++)
        if (argc < 5 ? !job->alone : strcmp(argv[4], job->name) == 0)
            printf("%s\t%.1f\n", job->name,
                   best_seconds(job, network, &work, threads, repeats) / (double)count * 1e6);
    free(pixels);
    free(targets);
    free(work.outputs);
    free(work.direction);
    free(work.result);
    quern_network_close(network);
    return 0;
}
