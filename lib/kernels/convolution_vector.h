/* The network kernels on vectors of any width. Compiled once per precision and instruction set.
 * kernels/convolution_portable.h says what each kernel computes. */
#include "kernels/convolution_quads.h"
#include "kernels/convolution_sparse.h"

enum {
    TALL = ROOMY ? 8 : 6,   /* positions in a tile of `convolve`: more would spill their pointers */
    PANEL = ROOMY ? 4 : 2,  /* and vectors; with all of them it has 6 positions */
    HELD = 4,               /* rows in a tile of `gram` that stay in the first-level cache */
    PASSING = ROOMY ? 4 : 3 /* and rows that pass by them */
};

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
    size_t positions = patches->positions, most = width == PANEL ? 6 : TALL;
    for (size_t q = 0, height; q < positions; q += height) {
        /* A last tile of few positions would wait on its own sums, so the last two share evenly. */
        size_t left = positions - q;
        height = left >= 2 * most ? most : left > most ? left / 2 : left;
        QUERN_UNROLL
        for (size_t constant = 1; constant <= TALL; constant++)
            if (constant <= most && height == constant)
                convolve_tile(patches, q, filters, biases, sums, stride, constant, width);
    }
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

/* ---- Winograd's transforms ---- */

/* The inputs d[0], d[step], ... of a piece of `size` become its points. */
QUERN_INLINE void to_points(vreal *d, size_t step, size_t size)
{
    vreal d0 = d[0], d1 = d[step], d2 = d[2 * step];
    if (size == 2) {
        d[0] = d0 - d1;
        d[2 * step] = d1 - d2;
        return;
    }
    d[0] = d0 - d2;
    d[step] = d1 + d2;
    d[2 * step] = d2 - d1;
    d[3 * step] = d1 - d[3 * step];
}

QUERN_INLINE void transform_tile(const struct quern_windows *windows, const real *image,
                                 struct quern_planes points, size_t height, size_t width)
{
    size_t line = windows->line, channels = windows->channels;
    size_t deep = (channels + LANES - 1) / LANES * LANES;
    size_t across = quern_points(windows->filter) * deep;
    for (size_t p = 0; p < windows->count; p++) {
        const real *from = image + windows->corners[p * QUERN_WINDOW_AREA];
        real *to = points.values + p * points.stride;
        for (size_t c = 0; c < channels; c += LANES) {
            vreal d[4 * 4];
            FOR_EACH (y, height + 1, 4) {
                FOR_EACH (x, width + 1, 4)
                    d[4 * y + x] = load(from + y * line + x * channels + c);
                to_points(d + 4 * y, 1, width);
            }
            FOR_EACH (x, width + 1, 4) {
                to_points(d + x, 4, height);
                FOR_EACH (y, height + 1, 4)
                    store(to + y * across + x * deep + c, d[4 * y + x]);
            }
        }
    }
}

static void transform(const struct quern_windows *windows, struct quern_planes points)
{
    size_t filter = windows->filter, deep = (windows->channels + LANES - 1) / LANES * LANES;
    for (size_t y = 0, v = 0, height; y < filter; y += height, v += height + 1) {
        height = quern_piece(filter - y);
        for (size_t x = 0, u = 0, width; x < filter; x += width, u += width + 1) {
            width = quern_piece(filter - x);
            const real *image = windows->image + y * windows->line + x * windows->channels;
            struct quern_planes part = {points.values + (v * quern_points(filter) + u) * deep,
                                        points.stride};
            if (height == 3 && width == 3) transform_tile(windows, image, part, 3, 3);
            if (height == 3 && width == 2) transform_tile(windows, image, part, 3, 2);
            if (height == 2 && width == 3) transform_tile(windows, image, part, 2, 3);
            if (height == 2 && width == 2) transform_tile(windows, image, part, 2, 2);
        }
    }
}

static void untransform(struct quern_planes slots, size_t windows, size_t wide, real *sums)
{
    for (size_t p = 0; p < windows; p++, sums += QUERN_WINDOW_AREA * wide) {
        for (size_t c = 0; c < wide; c += LANES) {
            const real *slot = slots.values + p * wide + c;
            vreal half[2][QUERN_AXIS_SLOTS];
            QUERN_UNROLL
            for (size_t y = 0; y < QUERN_AXIS_SLOTS; y++, slot += QUERN_AXIS_SLOTS * slots.stride) {
                vreal m1 = load(slot + slots.stride), m2 = load(slot + 2 * slots.stride);
                half[0][y] = load(slot) + m1 + m2;
                half[1][y] = m1 - m2 - load(slot + 3 * slots.stride);
            }
            QUERN_UNROLL
            for (size_t x = 0; x < 2; x++) {
                store(sums + x * wide + c, half[x][0] + half[x][1] + half[x][2]);
                store(sums + (2 + x) * wide + c, half[x][1] - half[x][2] - half[x][3]);
            }
        }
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

/* ---- Gram matrices ---- */

/* Rows past the end of a side repeat its last, and their sums are dropped. */
QUERN_INLINE void gram_tile(const struct quern_rows *left, size_t i, const struct quern_rows *right,
                            size_t j, size_t depth, double *out, size_t stride)
{
    const real *a[HELD], *b[PASSING];
    vreal sum[HELD][PASSING];
    size_t height = left->count - i, width = right->count - j;
    FOR_EACH (r, HELD, HELD) {
        a[r] = left->values + left->indices[i + (r < height ? r : height - 1)] * left->stride;
        FOR_EACH (s, PASSING, PASSING)
            sum[r][s] = (vreal){0};
    }
    FOR_EACH (s, PASSING, PASSING)
        b[s] = right->values + right->indices[j + (s < width ? s : width - 1)] * right->stride;
    for (size_t k = 0; k < depth; k += LANES) {
        vreal passing[PASSING];
        FOR_EACH (s, PASSING, PASSING)
            passing[s] = load(b[s] + k);
        FOR_EACH (r, HELD, HELD) {
            vreal held = load(a[r] + k);
            FOR_EACH (s, PASSING, PASSING)
                sum[r][s] += held * passing[s];
        }
    }
    size_t columns[PASSING] = {0};
    FOR_EACH (s, width, PASSING)
        columns[s] = right->indices[j + s];
    FOR_EACH (r, height, HELD) {
        double *row = out + left->indices[i + r] * stride;
        FOR_EACH (s, width, PASSING)
            row[columns[s]] += (double)total(sum[r][s]);
    }
}

static void gram(const struct quern_rows *left, const struct quern_rows *right, size_t depth,
                 bool lower, double *out, size_t stride)
{
    for (size_t i = 0; i < left->count; i += HELD) {
        uint32_t last = left->indices[i + HELD < left->count ? i + HELD - 1 : left->count - 1];
        for (size_t j = 0; j < right->count && !(lower && right->indices[j] > last); j += PASSING)
            gram_tile(left, i, right, j, depth, out, stride);
    }
}

const struct quern_convolution_kernels QUERN_APPLY(QUERN_VECTOR_NAME, QUERN_CONVOLUTION) = {
    LANES,   convolve,  transform, untransform, pool,  pick, unpool,      gate,
    combine, correlate, scale,     dot,         blend, gram, QUAD_KERNELS};
