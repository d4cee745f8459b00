/* The network kernels on vectors of any width. Compiled once per precision and instruction set.
 *
 * Each "tile" function keeps a block of sums in registers; its sizes are constants wherever it is
 * inlined. kernels/convolution_portable.h says what each kernel computes. */
#include "kernels/convolution.h"
#include "kernels/vector.h"

#define LANES (QUERN_VECTOR_BYTES / sizeof(real))

typedef real vreal __attribute__((vector_size(QUERN_VECTOR_BYTES)));
typedef real_mask vmask __attribute__((vector_size(QUERN_VECTOR_BYTES)));
typedef int32_t vwinner __attribute__((vector_size(LANES * sizeof(int32_t))));

enum {
    ROOMY = QUERN_VECTOR_REGISTERS >= 32,
    TALL = ROOMY ? 8 : 6,   /* positions in a tile of `convolve`: more would spill their pointers */
    PANEL = ROOMY ? 4 : 2,  /* and vectors; with all of them it has 6 positions */
    WIDE = 8,               /* vectors in a tile of `combine` with one plane */
    NARROW = ROOMY ? 5 : 2, /* and with several */
    TERMS = 8               /* in a tile of `correlate` */
};

/* A loop over `count` of the `most` entries of an array that must become registers. Clang keeps the
 * array in memory unless it can unroll the loop before it knows `count`. */
#define FOR_EACH(i, count, most)                                                                   \
    QUERN_UNROLL for (size_t i = 0; (i) < (most); (i)++) if ((i) < (count))

QUERN_INLINE vreal load(const real *from)
{
    vreal v;
    memcpy(&v, from, sizeof v);
    return v;
}

QUERN_INLINE void store(real *to, vreal v)
{
    memcpy(to, &v, sizeof v);
}

QUERN_INLINE vmask choose(vmask mask, vmask yes, vmask no)
{
    return (mask & yes) | (~mask & no);
}

QUERN_INLINE real total(vreal v)
{
#ifdef QUERN_REAL_DOUBLE
    real sum = 0;
    QUERN_UNROLL
    for (size_t i = 0; i < LANES; i += 2)
        sum += v[i] + v[i + 1];
    return sum;
#else
    return vfloat_sum(v);
#endif
}

/* ---- The dense convolution ---- */

/* `height` positions from `first` by `width` vectors of channels. Rows of `sums` are `stride`
 * apart. */
QUERN_INLINE void convolve_tile(const struct quern_patches *patches, size_t first,
                                const real *filters, const real *biases, real *sums, size_t stride,
                                size_t height, size_t width)
{
    const real *patch[TALL];
    vreal sum[TALL][PANEL];
    size_t size = patches->size;
    sums += first * stride;
    FOR_EACH (i, height, TALL) {
        patch[i] = patches->image + patches->corners[first + i];
        FOR_EACH (j, width, PANEL)
            sum[i][j] = load((biases ? biases : sums + i * stride) + j * LANES);
    }
    for (size_t k = 0; k < size; k++) {
        size_t tap = patches->taps[k];
        vreal filter[PANEL];
        FOR_EACH (j, width, PANEL)
            filter[j] = load(filters + (j * size + k) * LANES);
        FOR_EACH (i, height, TALL) {
            FOR_EACH (j, width, PANEL)
                sum[i][j] += patch[i][tap] * filter[j];
        }
    }
    FOR_EACH (i, height, TALL) {
        FOR_EACH (j, width, PANEL)
            store(sums + i * stride + j * LANES, sum[i][j]);
    }
}

QUERN_INLINE void convolve_panel(const struct quern_patches *patches, const real *filters,
                                 const real *biases, real *sums, size_t stride, size_t width)
{
    size_t q = 0, positions = patches->positions, height = width == PANEL ? 6 : TALL;
    for (; q + height <= positions; q += height)
        convolve_tile(patches, q, filters, biases, sums, stride, height, width);
    for (; q + 4 <= positions; q += 4)
        convolve_tile(patches, q, filters, biases, sums, stride, 4, width);
    for (; q < positions; q++)
        convolve_tile(patches, q, filters, biases, sums, stride, 1, width);
}

static void convolve(const struct quern_patches *patches, const real *filters, const real *biases,
                     size_t vectors, real *sums)
{
    for (size_t j = 0, width; j < vectors; j += width) {
        const real *panel = filters + j * patches->size * LANES;
        const real *bias = biases ? biases + j * LANES : NULL;
        width = PANEL;
        while (width > vectors - j)
            width /= 2;
        /* As a loop over the widths, GCC would merge the tiles and spill their sums. */
        if (width == PANEL)
            convolve_panel(patches, panel, bias, sums + j * LANES, vectors * LANES, PANEL);
        else if (width == 2)
            convolve_panel(patches, panel, bias, sums + j * LANES, vectors * LANES, 2);
        else
            convolve_panel(patches, panel, bias, sums + j * LANES, vectors * LANES, 1);
    }
}

/* ---- Pooling and ReLU. The last vector of a window spills into the next, which overwrites it. */

static void pool(const real *sums, size_t windows, size_t area, size_t channels, real *values,
                 int32_t *winners)
{
    size_t wide = (channels + LANES - 1) / LANES * LANES;
    for (size_t p = 0; p < windows; p++) {
        for (size_t c = 0; c < channels; c += LANES) {
            vreal best = {0};
            vmask index = {0}, winner = index + QUERN_NO_WINNER;
            for (size_t w = 0; w < area; w++, index += 1) {
                vreal sum = load(sums + (p * area + w) * wide + c);
                vmask wins = (sum > best) | (sum != sum); /* NOLINT(misc-redundant-expression) */
                best = (vreal)choose(wins, (vmask)sum, (vmask)best);
                winner = choose(wins, index, winner);
            }
            vwinner narrow = __builtin_convertvector(winner, vwinner);
            store(values + p * channels + c, best);
            memcpy(winners + p * channels + c, &narrow, sizeof narrow);
        }
    }
}

QUERN_INLINE vmask load_winners(const int32_t *from)
{
    vwinner narrow;
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, vmask);
}

static void pick(const real *sums, size_t windows, size_t area, size_t channels, real *values,
                 const int32_t *winners)
{
    size_t wide = (channels + LANES - 1) / LANES * LANES;
    for (size_t p = 0; p < windows; p++) {
        for (size_t c = 0; c < channels; c += LANES) {
            vmask winner = load_winners(winners + p * channels + c), index = {0}, picked = {0};
            for (size_t w = 0; w < area; w++, index += 1)
                picked |= (index == winner) & (vmask)load(sums + (p * area + w) * wide + c);
            store(values + p * channels + c, (vreal)picked);
        }
    }
}

static void unpool(const real *values, const int32_t *winners, size_t windows, size_t area,
                   size_t channels, real *filters)
{
    for (size_t c = 0; c < channels; c += LANES) {
        for (size_t p = 0; p < windows; p++) {
            vmask winner = load_winners(winners + p * channels + c), index = {0};
            vmask value = (vmask)load(values + p * channels + c);
            for (size_t w = 0; w < area; w++, index += 1, filters += LANES)
                store(filters, (vreal)((index == winner) & value));
        }
    }
}

static void gate(const real *in, const real *activations, size_t count, real *out)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(out + i, (vreal)((load(activations + i) > 0) & (vmask)load(in + i)));
    for (; i < count; i++)
        out[i] = activations[i] > 0 ? in[i] : 0;
}

/* ---- The sparse products ---- */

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

static void combine(const struct quern_sparse *sparse, const real *source,
                    struct quern_planes factors, struct quern_planes target, size_t planes)
{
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

/* ---- Matrices by vectors ---- */

static void scale(const real *in, real factor, size_t count, real *out)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(out + i, factor * load(in + i));
    for (; i < count; i++)
        out[i] = factor * in[i];
}

static real dot(const real *a, const real *b, size_t count)
{
    vreal sum[4] = {{0}};
    size_t i = 0;
    while (i + 4 * LANES <= count) {
        QUERN_UNROLL
        for (size_t j = 0; j < 4; j++, i += LANES)
            sum[j] += load(a + i) * load(b + i);
    }
    for (; i + LANES <= count; i += LANES)
        sum[0] += load(a + i) * load(b + i);
    real result = total((sum[0] + sum[1]) + (sum[2] + sum[3]));
    for (; i < count; i++)
        result += a[i] * b[i];
    return result;
}

static void blend(struct quern_planes matrix, size_t rows, size_t columns, const real *factors,
                  size_t factor_step, real *out)
{
    size_t i = 0;
    for (; i + LANES <= columns; i += LANES) {
        vreal sum = {0};
        for (size_t r = 0; r < rows; r++)
            sum += factors[r * factor_step] * load(matrix.values + r * matrix.stride + i);
        store(out + i, load(out + i) + sum);
    }
    for (; i < columns; i++) {
        real sum = 0;
        for (size_t r = 0; r < rows; r++)
            sum += factors[r * factor_step] * matrix.values[r * matrix.stride + i];
        out[i] += sum;
    }
}

const struct quern_convolution_kernels QUERN_APPLY(QUERN_VECTOR_NAME, QUERN_CONVOLUTION) = {
    LANES, convolve, pool, pick, unpool, gate, combine, correlate, scale, dot, blend};
