/* The Gibbs kernels on vectors. A row's posterior is worked out in units of its prior's deviations,
 * where the precision is I + Z'Z for the packed rows Z of its ratings. */
#include "kernels/gibbs.h"
#include "kernels/vector_math.h"

#include <math.h>

enum {
    LANES = QUERN_FLOATS,
    STRIP_VECTORS = QUERN_STRIP / LANES,
    TILE = 8,       /* rows of a product held in registers */
    ROWS_AHEAD = 12 /* how early a scattered row is asked for */
};

static void normals(struct quern_random *random, size_t count, float *out)
{
    enum { PAIRS = QUERN_NORMAL_BLOCK / 2 };
    for (size_t block = 0; block < count; block += QUERN_NORMAL_BLOCK) {
        uint32_t high[PAIRS], low[PAIRS];
        for (size_t i = 0; i < PAIRS; i++) {
            uint64_t word = quern_random_next(random);
            high[i] = (uint32_t)(word >> 32), low[i] = (uint32_t)word;
        }
        for (size_t i = 0; i < PAIRS; i += LANES) {
            vint far, turn;
            memcpy(&far, high + i, sizeof far);
            memcpy(&turn, low + i, sizeof turn);
            vfloat uniform = __builtin_convertvector((far >> 1) & INT32_MAX, vfloat) + 0.5F;
            vfloat radius = vfloat_abs(2 * vfloat_log(uniform * 0x1p-31F));
            for (int lane = 0; lane < LANES; lane++)
                radius[lane] = sqrtf(radius[lane]);
            /* Series for half the angle, which is then doubled. */
            vfloat x = __builtin_convertvector(turn, vfloat) * (0x1p-33F * (float)M_PI), s = x * x;
            vfloat sine = x * (1 - s * (1.0F / 6 - s * (1.0F / 120 - s * (1.0F / 5040))));
            vfloat cosine =
                1 - s * (0.5F - s * (1.0F / 24 - s * (1.0F / 720 - s * (1.0F / 40320))));
            vfloat across = radius * (1 - 2 * sine * sine);
            vfloat_store(out + block + i, radius * 2 * sine * cosine);
            vfloat_store(out + block + PAIRS + i, vfloat_select((far & 1) != 0, -across, across));
        }
    }
}

/* Fills `packed` and `targets` from ratings [first, first + count), all times their roots. */
QUERN_INLINE void pack(const struct quern_row_evidence *row, size_t width, size_t first,
                       size_t count, float *restrict packed, float *restrict targets)
{
    const vint factor_lanes = vint_first(LANES - 1);
    for (size_t t = first; t < first + count; t++, packed += width) {
        const float *other = row->fixed + row->others[t] * width, root = row->roots[t];
        if (t + ROWS_AHEAD < row->count)
            for (size_t k = 0; k < width; k += QUERN_STRIP)
                __builtin_prefetch(row->fixed + row->others[t + ROWS_AHEAD] * width + k);
        targets[t - first] = (row->targets[t] - other[width - 1]) * root;
#pragma GCC unroll 4
        for (size_t k = 0; k < width; k += LANES) {
            vfloat part = vfloat_load(other + k);
            if (k + LANES == width) part = vfloat_select(factor_lanes, part, vfloat_splat(1));
            vfloat_store(packed + k, part * vfloat_load(row->prior_deviation + k) * root);
        }
    }
}

/* sum += weights[t] * row t */
QUERN_INLINE void add_rows(const float *rows, size_t width, size_t count, const float *weights,
                           float *sum)
{
    for (size_t k = 0; k < width; k += QUERN_STRIP) {
        vfloat sums[2][STRIP_VECTORS] = {{{0}}};
        for (size_t t = 0; t < count; t += 2) {
            size_t next = t + 1 < count ? t + 1 : t;
            float second = next > t ? weights[next] : 0;
            QUERN_UNROLL
            for (size_t v = 0; v < STRIP_VECTORS; v++) {
                sums[0][v] += weights[t] * vfloat_load(rows + t * width + k + v * LANES);
                sums[1][v] += second * vfloat_load(rows + next * width + k + v * LANES);
            }
        }
        QUERN_UNROLL
        for (size_t v = 0; v < STRIP_VECTORS; v++) {
            float *to = sum + k + v * LANES;
            vfloat_store(to, vfloat_load(to) + sums[0][v] + sums[1][v]);
        }
    }
}

/* Adds sign * rows' rows to lines [top, top + TILE) of `matrix`, from the diagonal's vector on. */
QUERN_INLINE void update_band(const float *rows, size_t width, size_t count, float sign, size_t top,
                              float *matrix)
{
    for (size_t k = top - top % LANES; k < width; k += LANES) {
        vfloat sums[TILE] = {{0}};
        for (const float *from = rows; from < rows + count * width; from += width) {
            vfloat part = vfloat_held(vfloat_load(from + k));
            QUERN_UNROLL
            for (size_t i = 0; i < TILE; i++)
                sums[i] += from[top + i] * part;
        }
        QUERN_UNROLL
        for (size_t i = 0; i < TILE; i++) {
            float *to = matrix + (top + i) * width + k;
            vfloat_store(to, vfloat_load(to) + sign * sums[i]);
        }
    }
}

/* Replaces Z'Z by the U of U'U = I + Z'Z, and `pull` by U'^-1 pull. U's diagonal goes to `inverses`
 * as reciprocals, and leaves zeros, as does what lies before it in its band. */
QUERN_INLINE void factor(float *matrix, size_t width, float *restrict pull,
                         float *restrict inverses)
{
    for (size_t top = 0; top < width; top += TILE) {
        const size_t first = top - top % LANES;
        update_band(matrix, width, top, -1, top, matrix);
        QUERN_UNROLL
        for (size_t i = 0; i < TILE; i++) {
            float *line = matrix + (top + i) * width, across[TILE];
            const float pivot = line[top + i];
            const float inverse = 1 / sqrtf(pivot > 0 ? 1 + pivot : 1); /* below 0 by rounding */
            const float solved = pull[top + i] * inverse;
            inverses[top + i] = inverse;
            QUERN_UNROLL
            for (size_t j = i + 1; j < TILE; j++)
                across[j] = line[top + j] * inverse;
            for (size_t k = first; k < width; k += LANES) {
                const vint before = vint_first((int32_t)(top + i + 1) - (int32_t)k);
                const vfloat part = vfloat_where(~before, vfloat_load(line + k) * inverse);
                vfloat_store(line + k, part);
                vfloat_store(pull + k, vfloat_load(pull + k) - solved * part);
                QUERN_UNROLL
                for (size_t j = i + 1; j < TILE; j++) {
                    float *below = matrix + (top + j) * width + k;
                    vfloat_store(below, vfloat_load(below) - across[j] * part);
                }
            }
        }
        for (size_t i = top; i < top + TILE; i++)
            pull[i] *= inverses[i];
    }
}

/* x = U^-1 b for two right sides. The x start as zeros. */
QUERN_INLINE void solve_back(const float *upper, size_t width, const float *inverses,
                             const float *const b[2], float *const x[2])
{
    for (size_t top = width; top > 0;) {
        top -= TILE;
        float rest[2][TILE];
        QUERN_UNROLL
        for (size_t i = 0; i < TILE; i++) {
            vfloat sums[2] = {{0}};
            for (size_t k = top + TILE - (top + TILE) % LANES; k < width; k += LANES) {
                vfloat part = vfloat_load(upper + (top + i) * width + k);
                sums[0] += part * vfloat_load(x[0] + k);
                sums[1] += part * vfloat_load(x[1] + k);
            }
            rest[0][i] = b[0][top + i] - vfloat_sum(sums[0]);
            rest[1][i] = b[1][top + i] - vfloat_sum(sums[1]);
        }
        QUERN_UNROLL
        for (size_t back = 1; back <= TILE; back++) {
            const size_t i = TILE - back;
            const float first = x[0][top + i] = rest[0][i] * inverses[top + i];
            const float second = x[1][top + i] = rest[1][i] * inverses[top + i];
            QUERN_UNROLL
            for (size_t j = 0; j < i; j++) {
                rest[0][j] -= upper[(top + j) * width + top + i] * first;
                rest[1][j] -= upper[(top + j) * width + top + i] * second;
            }
        }
    }
}

/* `mean` comes as the prior's. */
QUERN_INLINE void from_many(const struct quern_row_evidence *row, size_t width, const float *normal,
                            float *scratch, float *mean, float *noise)
{
    float *matrix = scratch, *packed = matrix + width * width, targets[QUERN_PACKED_ROWS];
    float *pull = packed + QUERN_PACKED_ROWS * width, *inverses = pull + width;
    memset(matrix, 0, width * width * sizeof *matrix);
    memcpy(pull, mean, width * sizeof *pull);
    for (size_t first = 0; first < row->count; first += QUERN_PACKED_ROWS) {
        size_t left = row->count - first,
               count = left < QUERN_PACKED_ROWS ? left : QUERN_PACKED_ROWS;
        pack(row, width, first, count, packed, targets);
        add_rows(packed, width, count, targets, pull);
        for (size_t top = 0; top < width; top += TILE)
            update_band(packed, width, count, 1, top, matrix);
    }
    for (size_t i = 0; i < width; i++)
        matrix[i * width + i] *= QUERN_DIAGONAL_GAIN;
    factor(matrix, width, pull, inverses);
    memset(mean, 0, width * sizeof *mean);
    memset(noise, 0, width * sizeof *noise);
    solve_back(matrix, width, inverses, (const float *const[]){pull, normal},
               (float *const[]){mean, noise});
}

QUERN_INLINE float dot(const float *a, const float *b, size_t width)
{
    vfloat sum = {0};
#pragma GCC unroll 4
    for (size_t k = 0; k < width; k += LANES)
        sum += vfloat_load(a + k) * vfloat_load(b + k);
    return vfloat_sum(sum);
}

/* With fewer ratings than coordinates, I + ZZ' = LDL' is the smaller matrix to factor. The prior's
 * mean, and a draw from the prior, are each corrected by Z'(I + ZZ')^-1 times what they miss. */
QUERN_INLINE void from_few(const struct quern_row_evidence *row, size_t width, const float *normal,
                           float *packed, float *mean, float *noise)
{
    enum { MOST = QUERN_FEW_RATINGS };
    const size_t count = row->count;
    float lower[MOST][MOST], inverses[MOST], missed[2][MOST];
    pack(row, width, 0, count, packed, missed[0]);
    for (size_t i = 0; i < count; i++) {
        const float *z = packed + i * width;
        float scaled[MOST], pivot = dot(z, z, width) * QUERN_DIAGONAL_GAIN;
        float by_mean = missed[0][i] - dot(z, mean, width);
        float by_draw = normal[width + i] - dot(z, normal, width);
        for (size_t j = 0; j < i; j++)
            scaled[j] = dot(z, packed + j * width, width);
        for (size_t j = 0; j < i; j++) {
            float entry = scaled[j];
            for (size_t k = 0; k < j; k++)
                entry -= scaled[k] * lower[j][k];
            scaled[j] = entry;
            lower[i][j] = entry * inverses[j];
            pivot -= entry * lower[i][j];
            by_mean -= lower[i][j] * missed[0][j];
            by_draw -= lower[i][j] * missed[1][j];
        }
        inverses[i] = 1 / (pivot > 0 ? 1 + pivot : 1);
        missed[0][i] = by_mean, missed[1][i] = by_draw;
    }
    for (size_t i = count; i-- > 0;) {
        float by_mean = missed[0][i] * inverses[i], by_draw = missed[1][i] * inverses[i];
        for (size_t j = count - 1; j > i; j--) {
            by_mean -= lower[j][i] * missed[0][j];
            by_draw -= lower[j][i] * missed[1][j];
        }
        missed[0][i] = by_mean, missed[1][i] = by_draw;
    }
    memcpy(noise, normal, width * sizeof *noise);
    add_rows(packed, width, count, missed[0], mean);
    add_rows(packed, width, count, missed[1], noise);
}

QUERN_INLINE void posterior_of_width(const struct quern_row_evidence *given, size_t width,
                                     const float *normal, float *scratch, float *mean, float *noise)
{
    const struct quern_row_evidence row = *given;
    for (size_t k = 0; k < width; k += LANES) {
        vfloat deviation = vfloat_load(row.prior_deviation + k);
        deviation = vfloat_select(deviation > 0, deviation, vfloat_splat(1));
        vfloat_store(mean + k, vfloat_load(row.prior_mean + k) / deviation);
    }
    if (row.count <= QUERN_FEW_RATINGS && 2 * row.count <= width)
        from_few(&row, width, normal, scratch, mean, noise);
    else
        from_many(&row, width, normal, scratch, mean, noise);
    for (size_t k = 0; k < width; k += LANES) {
        vfloat deviation = vfloat_load(row.prior_deviation + k);
        vfloat_store(mean + k, vfloat_load(mean + k) * deviation);
        vfloat_store(noise + k, vfloat_load(noise + k) * deviation);
    }
}

static void posterior(const struct quern_row_evidence *row, const float *normal, float *scratch,
                      float *mean, float *noise)
{
    switch (row->width) {
    case 16: posterior_of_width(row, 16, normal, scratch, mean, noise); break;
    case 32: posterior_of_width(row, 32, normal, scratch, mean, noise); break;
    default: posterior_of_width(row, row->width, normal, scratch, mean, noise);
    }
}

QUERN_INLINE void add_member(const struct quern_input_column *column, size_t t, const float *strip,
                             vfloat *sums, float *squares)
{
    const float value = quern_input_value(column, t);
    const float *row = strip + (size_t)column->rows[t] * QUERN_STRIP;
    *squares += value * value;
    QUERN_UNROLL
    for (size_t v = 0; v < STRIP_VECTORS; v++)
        sums[v] += value * vfloat_load(row + v * LANES);
}

static float correlate(const struct quern_input_column *given, const float *strip, float *sum)
{
    const struct quern_input_column column = *given;
    vfloat sums[2][STRIP_VECTORS] = {{{0}}};
    float squares[2] = {0};
    size_t t = 0;
    for (; t + 2 <= column.count; t += 2) {
        add_member(&column, t, strip, sums[0], &squares[0]);
        add_member(&column, t + 1, strip, sums[1], &squares[1]);
    }
    if (t < column.count) add_member(&column, t, strip, sums[0], &squares[0]);
    QUERN_UNROLL
    for (size_t v = 0; v < STRIP_VECTORS; v++)
        vfloat_store(sum + v * LANES, sums[0][v] + sums[1][v]);
    return squares[0] + squares[1];
}

static void subtract(const struct quern_input_column *given, const float *step, float *strip)
{
    const struct quern_input_column column = *given;
    vfloat steps[STRIP_VECTORS];
    QUERN_UNROLL
    for (size_t v = 0; v < STRIP_VECTORS; v++)
        steps[v] = vfloat_load(step + v * LANES);
    for (size_t t = 0; t < column.count; t++) {
        const float value = quern_input_value(&column, t);
        float *row = strip + (size_t)column.rows[t] * QUERN_STRIP;
        QUERN_UNROLL
        for (size_t v = 0; v < STRIP_VECTORS; v++)
            vfloat_store(row + v * LANES, vfloat_load(row + v * LANES) - value * steps[v]);
    }
}

const struct quern_gibbs_kernels QUERN_VECTOR_NAME(quern_gibbs) = {normals, posterior, correlate,
                                                                   subtract};
