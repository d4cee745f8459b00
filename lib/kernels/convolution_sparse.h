/* The network kernels that visit the winners of pools alone, on vectors. */
#ifndef QUERN_KERNELS_CONVOLUTION_SPARSE_H
#define QUERN_KERNELS_CONVOLUTION_SPARSE_H

#include "kernels/convolution_lanes.h"

enum {
    LONG = 12,              /* vectors in a tile of `combine` that lie side by side in the source */
    WIDE = 8,               /* those that do not: each needs a pointer */
    NARROW = ROOMY ? 5 : 2, /* and with several planes */
    TERMS = 8               /* in a tile of `correlate` */
};

/* Vectors first..first+width-1 of every list's row, so that this slice of the source stays in the
 * cache. */
QUERN_INLINE void combine_tile(const struct quern_sparse *sparse, const real *source,
                               struct quern_planes factors, struct quern_planes target,
                               size_t first, size_t planes, size_t width)
{
    const real *slice[WIDE];
    const uint32_t *steps = sparse->target_steps + first;
    FOR_EACH (j, width, WIDE)
        slice[j] = source + sparse->source_steps[first + j];
    for (size_t l = 0; l < sparse->lists; l++) {
        const struct quern_term *term = sparse->terms + sparse->starts[l];
        const struct quern_term *end = sparse->terms + sparse->starts[l + 1];
        if (term == end) continue;
        vreal sum[QUERN_PLANES][WIDE];
        FOR_EACH (r, planes, QUERN_PLANES)
            FOR_EACH (j, width, WIDE)
                sum[r][j] = (vreal){0};
        do {
            vreal part[WIDE];
            FOR_EACH (j, width, WIDE)
                part[j] = load(slice[j] + term->row);
            FOR_EACH (r, planes, QUERN_PLANES) {
                real factor = factors.values[r * factors.stride + term->cell];
                FOR_EACH (j, width, WIDE)
                    sum[r][j] += factor * part[j];
            }
        } while (++term != end);
        real *row = target.values + sparse->targets[l];
        FOR_EACH (j, width, WIDE) {
            real *to = row + steps[j];
            FOR_EACH (r, planes, QUERN_PLANES) {
                store(to, load(to) + sum[r][j]);
                to += target.stride;
            }
        }
    }
}

/* Cuts the rows into slices of nearly equal width, at most `most`. */
QUERN_INLINE void combine_planes(const struct quern_sparse *sparse, const real *source,
                                 struct quern_planes factors, struct quern_planes target,
                                 size_t planes, size_t most)
{
    size_t first = 0;
    for (size_t slices = (sparse->vectors + most - 1) / most; slices > 0; slices--) {
        size_t width = (sparse->vectors - first) / slices;
        QUERN_UNROLL
        for (size_t constant = 1; constant <= most; constant++)
            if (width == constant)
                combine_tile(sparse, source, factors, target, first, planes, constant);
        first += width;
    }
}

/* The same as a tile of one plane, for a slice within a run. A list has few terms and ends where no
 * branch predictor expects it, so the fewer slices the better. */
QUERN_INLINE void combine_run_tile(const struct quern_sparse *sparse, const real *source,
                                   const real *factors, real *target, size_t first, size_t width)
{
    const uint32_t *steps = sparse->target_steps + first, *starts = sparse->starts;
    const struct quern_term *terms = sparse->terms, *term = terms + starts[0];
    source += sparse->source_steps[first];
    for (size_t l = 0, lists = sparse->lists; l < lists; l++) {
        const struct quern_term *end = terms + starts[l + 1];
        if (term == end) continue;
        vreal sum[LONG];
        FOR_EACH (j, width, LONG)
            sum[j] = (vreal){0};
        do {
            const real *slice = source + term->row;
            real factor = factors[term->cell];
            FOR_EACH (j, width, LONG)
                sum[j] += factor * load(slice + j * LANES);
        } while (++term != end);
        real *row = target + sparse->targets[l];
        FOR_EACH (j, width, LONG) {
            real *to = row + steps[j];
            store(to, load(to) + sum[j]);
        }
    }
}

static void combine_runs(const struct quern_sparse *sparse, const real *source,
                         struct quern_planes factors, struct quern_planes target, size_t planes)
{
    for (size_t first = 0, left = 0, width; first < sparse->vectors; first += width) {
        if (left == 0) left = sparse->run;
        width = even_part(left, LONG);
        left -= width;
        for (size_t r = 0; r < planes; r++) {
            QUERN_UNROLL
            for (size_t constant = LONG / 2; constant <= LONG; constant++)
                if (width == constant)
                    combine_run_tile(sparse, source, factors.values + r * factors.stride,
                                     target.values + r * target.stride, first, constant);
        }
    }
}

static void combine(const struct quern_sparse *sparse, const real *source,
                    struct quern_planes factors, struct quern_planes target, size_t planes)
{
    if (sparse->run >= WIDE) {
        combine_runs(sparse, source, factors, target, planes);
        return;
    }
    if (planes == QUERN_PLANES) {
        combine_planes(sparse, source, factors, target, QUERN_PLANES, NARROW);
        return;
    }
    for (; planes >= 2; planes -= 2) {
        combine_planes(sparse, source, factors, target, 2, 4);
        factors.values += 2 * factors.stride;
        target.values += 2 * target.stride;
    }
    if (planes == 1) combine_planes(sparse, source, factors, target, 1, WIDE);
}

/* `count` terms against one target row. */
QUERN_INLINE void correlate_tile(const struct quern_sparse *sparse, const struct quern_term *terms,
                                 const real *source, const real *target, const real *bias,
                                 real *out, size_t count)
{
    const real *row[TERMS];
    vreal sum[TERMS];
    FOR_EACH (i, count, TERMS) {
        row[i] = source + terms[i].row;
        sum[i] = (vreal){0};
    }
    for (size_t k = 0; k < sparse->vectors; k++) {
        size_t step = sparse->source_steps[k];
        vreal part = load(target + sparse->target_steps[k]);
        FOR_EACH (i, count, TERMS)
            sum[i] += part * load(row[i] + step);
    }
    FOR_EACH (i, count, TERMS)
        out[terms[i].cell] = (bias ? *bias : out[terms[i].cell]) + total(sum[i]);
}

static void correlate(const struct quern_sparse *sparse, const real *source, const real *target,
                      const real *biases, real *out)
{
    for (size_t l = 0; l < sparse->lists; l++) {
        const real *row = target + sparse->targets[l], *bias = biases ? biases + l : NULL;
        size_t t = sparse->starts[l], end = sparse->starts[l + 1];
        for (; t + TERMS <= end; t += TERMS)
            correlate_tile(sparse, sparse->terms + t, source, row, bias, out, TERMS);
        QUERN_UNROLL
        for (size_t constant = 1; constant < TERMS; constant++)
            if (end - t == constant)
                correlate_tile(sparse, sparse->terms + t, source, row, bias, out, constant);
    }
}

#endif
