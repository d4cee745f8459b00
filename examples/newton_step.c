/* Your own second-order optimizer: damped Gauss-Newton steps, solved by conjugate gradients, that
 * teach a small network where a blob of light is.
 *
 *     cc newton_step.c $(pkg-config --cflags --libs quern) */
#include <quern/quern.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 8, IMAGES = 100, STEPS = 10, CG_STEPS = 20 };

static const char config[] = "LC = 1; ht_input = 8; wd_input = 8; ch_input = [1, 6];"
                             "wd_filter = 3; wd_pad_added = 1; strides = 1; wd_subimage_pool = 2;"
                             "full_neurons = 2;";

static quern_error err;

static void check(quern_status status)
{
    if (status == QUERN_OK) return;
    (void)fprintf(stderr, "newton_step: %s\n", err.message);
    exit(EXIT_FAILURE);
}

static void draw_blobs(float pixels[IMAGES][SIDE][SIDE], double centres[IMAGES][2])
{
    for (int i = 0; i < IMAGES; i++) {
        centres[i][0] = fmod(i * 0.618, 1);
        centres[i][1] = (double)i / IMAGES;
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                pixels[i][y][x] =
                    (float)exp(-hypot(x - SIDE * centres[i][0], y - SIDE * centres[i][1]));
    }
}

static double dot(const double *a, const double *b, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Adds to `weights` a rough solution d of (G + damping I) d = -gradient. Every product with the
 * Gauss-Newton matrix G reuses the evaluator's linearization. `r` starts as the gradient. */
static void add_step(quern_evaluator *evaluator, double damping, size_t n, double *weights,
                     double *r, double *p, double *gp)
{
    memcpy(p, r, n * sizeof *p);
    double square = dot(r, r, n);
    for (int k = 0; k < CG_STEPS && square > 1e-12; k++) {
        check(quern_evaluator_gauss_newton(evaluator, p, gp, &err));
        double length = square / (dot(p, gp, n) + damping * dot(p, p, n)), before = square;
        for (size_t i = 0; i < n; i++) {
            weights[i] -= length * p[i];
            r[i] -= length * (gp[i] + damping * p[i]);
        }
        square = dot(r, r, n);
        for (size_t i = 0; i < n; i++)
            p[i] = r[i] + square / before * p[i];
    }
}

int main(void)
{
    static float pixels[IMAGES][SIDE][SIDE];
    static double centres[IMAGES][2];
    quern_samples samples;
    draw_blobs(pixels, centres);
    quern_samples_init(&samples, sizeof samples, NULL);
    samples.count = IMAGES;
    samples.pixels = pixels;
    samples.pixel_type = QUERN_PIXEL_F32;
    samples.targets = (const double *)centres;

    quern_network *network;
    quern_evaluator *evaluator;
    check(quern_network_create(config, strlen(config), NULL, NULL, &network, &err));
    check(quern_evaluator_create(network, NULL, &evaluator, &err));
    size_t n = quern_network_describe(network)->parameters;
    double *weights = calloc(4 * n, sizeof *weights), loss = 0;
    if (!weights) return EXIT_FAILURE;
    double *gradient = weights + n;
    memcpy(weights, quern_network_weights(network), n * sizeof *weights);

    for (int step = 0; step < STEPS; step++) {
        check(quern_evaluator_loss(evaluator, &samples, &loss, NULL, gradient, &err));
        printf("step %d: loss %.5f\n", step, loss);
        check(quern_evaluator_linearize(evaluator, &samples, NULL, &err));
        double damping = sqrt(loss); /* trust the quadratic model more as the fit improves */
        add_step(evaluator, damping, n, weights, gradient, weights + 2 * n, weights + 3 * n);
        check(quern_network_set_weights(network, weights, n, &err));
    }
    free(weights);
    quern_evaluator_free(evaluator);
    quern_network_close(network);
    return loss < 0.02 ? EXIT_SUCCESS : EXIT_FAILURE;
}
