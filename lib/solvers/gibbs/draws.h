/* Random numbers for the chain. */
#ifndef QUERN_SOLVERS_GIBBS_DRAWS_H
#define QUERN_SOLVERS_GIBBS_DRAWS_H

#include "kernels/gibbs.h"

#include <math.h>
#include <stdbool.h>

/* A random stream, with normal numbers made ahead. Zero all but the first two fields to start. */
struct quern_dice {
    const struct quern_gibbs_kernels *kernels;
    struct quern_random random;
    size_t left;
    float normals[4 * QUERN_NORMAL_BLOCK];
};

/* `count` normal numbers, at most a block of them, valid until the next call. */
static inline const float *quern_dice_normals(struct quern_dice *dice, size_t count)
{
    if (dice->left < count) {
        dice->left = sizeof dice->normals / sizeof *dice->normals;
        dice->kernels->normals(&dice->random, dice->left, dice->normals);
    }
    dice->left -= count;
    return dice->normals + dice->left;
}

/* By Marsaglia and Tsang's method, for a shape of at least 1. */
static inline double quern_dice_gamma(struct quern_dice *dice, double shape, double rate)
{
    const double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        double x = *quern_dice_normals(dice, 1), root = 1 + c * x, v = root * root * root;
        if (v <= 0) continue;
        double u = quern_random_uniform(&dice->random);
        if (u < 1 - 0.0331 * x * x * x * x || log(u) < x * x / 2 + d * (1 - v + log(v)))
            return d * v / rate;
    }
}

/* How one sweep draws, and what it counts for. */
struct quern_manner {
    float share; /* of this sweep in the averages */
    /* Adler's overrelaxation: a normal draw is mean + lean (mean - last) + sqrt(1 - lean^2) noise.
     * That keeps its distribution, and crosses a narrow ridge in fewer sweeps. */
    float lean;
    bool holds_variances; /* leave every variance and precision as it is */
};

static inline void quern_average(float *average, float value, const struct quern_manner *manner)
{
    *average += manner->share * (value - *average);
}

#endif
