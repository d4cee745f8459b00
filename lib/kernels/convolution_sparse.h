/* The network kernels that visit the winners of pools alone, on vectors. */
#ifndef QUERN_KERNELS_CONVOLUTION_SPARSE_H
#define QUERN_KERNELS_CONVOLUTION_SPARSE_H

#include "kernels/convolution_lanes.h"

enum {
    LONG = 12,              /* vectors in a tile of `combine` that lie within one run */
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
    size_t steps[WIDE];
    FOR_EACH (j, width, WIDE) {
        slice[j] = source + sparse->source_steps[first + j];
        steps[j] = sparse->target_steps[first + j];
    }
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
        size_t left = sparse->vectors - first;
        size_t width = left == slices * most ? most : left / slices; /* a division is slow */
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
    const uint32_t *starts = sparse->starts, *targets = sparse->targets;
    const struct quern_term *terms = sparse->terms, *term = terms + starts[0];
    source += sparse->source_steps[first];
    target += sparse->target_steps[first];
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
        real *row = target + targets[l];
        FOR_EACH (j, width, LONG)
            store(row + j * LANES, load(row + j * LANES) + sum[j]);
    }
}

static void combine_runs(const struct quern_sparse *sparse, const real *source, const real *factors,
                         real *target)
{
    for (size_t first = 0, left = 0, width; first < sparse->vectors; first += width) {
        if (left == 0) left = sparse->run;
        width = left / ((left + LONG - 1) / LONG);
        left -= width;
        QUERN_UNROLL
        for (size_t constant = LONG / 2; constant <= LONG; constant++)
            if (width == constant)
                combine_run_tile(sparse, source, factors, target, first, constant);
    }
}

/* Loads set the pace, and planes that are taken together share those of the source. */
static void combine(const struct quern_sparse *sparse, const real *source,
                    struct quern_planes factors, struct quern_planes target, size_t planes)
{
    for (size_t taken; planes > 0; planes -= taken) {
        taken = planes >= QUERN_PLANES ? QUERN_PLANES : planes >= 2 ? 2 : 1;
        if (taken == QUERN_PLANES)
            combine_planes(sparse, source, factors, target, QUERN_PLANES, NARROW);
        else if (taken == 2)
            combine_planes(sparse, source, factors, target, 2, 4);
        else if (sparse->run >= WIDE)
            combine_runs(sparse, source, factors.values, target.values);
        else
            combine_planes(sparse, source, factors, target, 1, WIDE);
        if (taken == planes) break;
        factors.values += taken * factors.stride;
        target.values += taken * target.stride;
    }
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
    for (size_t first = 0; first < sparse->vectors; first += sparse->run) {
        size_t k = sparse->source_steps[first], end = k + sparse->run * LANES;
        for (const real *from = target + sparse->target_steps[first]; k < end;
             k += LANES, from += LANES) {
            vreal part = load(from);
            FOR_EACH (i, count, TERMS)
                sum[i] += part * load(row[i] + k);
        }
    }
    real *cell[TERMS];
    FOR_EACH (i, count, TERMS)
        cell[i] = out + terms[i].cell;
    FOR_EACH (i, count, TERMS)
        *cell[i] = (bias ? *bias : *cell[i]) + total(sum[i]);
}

/* Lists run through the source in the same order. Taking one tile of each in turn keeps to a part
 * of it that fits the first-level cache. */
static void correlate(const struct quern_sparse *sparse, const real *source, const real *target,
                      const real *biases, real *out)
{
    for (size_t turn = 0, turns = 1; turn < turns; turn++) {
        for (size_t l = 0; l < sparse->lists; l++) {
            size_t first = sparse->starts[l] + turn * TERMS, end = sparse->starts[l + 1];
            if (first >= end) continue;
            size_t count = end - first;
            if (count > TERMS) {
                count = TERMS;
                turns = turn + 2;
            }
            QUERN_UNROLL
            for (size_t constant = 1; constant <= TERMS; constant++)
                if (count == constant)
                    correlate_tile(sparse, sparse->terms + first, source,
                                   target + sparse->targets[l], biases ? biases + l : NULL, out,
                                   constant);
        }
    }
}

#endif
