/* The first strips, which nearly every query reads, are encoded at once. Any other is encoded by
 * the second query that reaches it, so a single query pays for none and most are never touched. */
#include "serve/sketch.h"

#include "base/machine.h"
#include "base/sizes.h"

#include <math.h>
#include <stdatomic.h>

enum { FIRST_PART = 8, ROWS_AHEAD = 8 };
enum { UNSEEN, SEEN, ENCODING, READY }; /* a strip */

/* With steps and norms above this and norms below its inverse, nothing underflows, and only a true
 * bound overflows. */
static const float LEAST_SIZE = 1e-15F;

/* Rounding moves an element by half a step. The rest covers the rounding of sums of up to
 * QUERN_MAX_RANK floats, which is at most 1024 * 2^-24 * (255 + 128) steps. */
static const float MOST_ERROR = 0.53F;

/* One allocation, with the arrays after the header. */
struct quern_sketch {
    const struct quern_byte_kernels *kernels;
    size_t words;         /* in a row */
    uint32_t *bytes;      /* for whole strips, as are the steps */
    float *steps;         /* what 1 stands for in each row */
    atomic_uchar *states; /* of each strip */
};

static void encode_strip(const struct quern_sketch *sketch, const struct quern_catalogue *catalogue,
                         size_t first)
{
    const quern_model_rows *rows = &catalogue->survey->rows;
    for (size_t at = first; at < first + QUERN_STRIP; at++) {
        const float *row = at < catalogue->count
                               ? rows->factors + catalogue->members[at] * rows->stride
                               : quern_zero_row;
        for (size_t k = 0; at + ROWS_AHEAD < catalogue->count && k < catalogue->rank; k += 16)
            __builtin_prefetch(rows->factors + catalogue->members[at + ROWS_AHEAD] * rows->stride +
                               k);
        const size_t lane = at % QUERN_STRIP;
        sketch->steps[at] = sketch->kernels->encode(
            row, catalogue->rank, LEAST_SIZE, sketch->bytes + (at - lane) * sketch->words + lane);
    }
    atomic_store_explicit(&sketch->states[first / QUERN_STRIP], READY, memory_order_release);
}

static struct quern_sketch *make_sketch(const struct quern_catalogue *catalogue, quern_error *err)
{
    const size_t header = quern_round_up(sizeof(struct quern_sketch), 64);
    const size_t words = quern_div_up(catalogue->rank, 4);
    const size_t strips = quern_div_up(catalogue->count, QUERN_STRIP), rows = strips * QUERN_STRIP;
    struct quern_sketch *sketch =
        quern_alloc_aligned(header + rows * (words + 1) * sizeof(uint32_t) + strips, 1, err);
    if (!sketch) return NULL;
    sketch->kernels = QUERN_KERNELS_FOR(quern_isa_select(), quern_bytes);
    sketch->words = words;
    sketch->steps = (float *)(void *)((char *)sketch + header);
    sketch->bytes = (uint32_t *)(void *)(sketch->steps + rows);
    sketch->states = (atomic_uchar *)(void *)(sketch->bytes + rows * words);
    for (size_t strip = 0; strip < strips; strip++)
        atomic_init(&sketch->states[strip], UNSEEN);
    const uint64_t mode = quern_float_mode_enter();
    for (size_t strip = 0; strip < strips / FIRST_PART; strip++)
        encode_strip(sketch, catalogue, strip * QUERN_STRIP);
    quern_float_mode_restore(mode);
    return sketch;
}

quern_status quern_sketch_attach(struct quern_catalogue *catalogue, quern_error *err)
{
    struct quern_survey *survey = catalogue->model->surveys[QUERN_ITEMS];
    struct quern_sketch *published = survey->sketch;
    if (!published) {
        struct quern_sketch *made = make_sketch(catalogue, err);
        if (!made) return QUERN_ENOMEM;
        /* Threads that race here make equal sketches, and all use the first. */
        if (atomic_compare_exchange_strong(&survey->sketch, &published, made))
            published = made;
        else
            quern_free(made);
    }
    catalogue->sketch = published;
    return QUERN_OK;
}

bool quern_sketch_prepare(const struct quern_catalogue *catalogue, const float *vector, float norm,
                          struct quern_sketch_query *query)
{
    if (!catalogue->sketch || norm < LEAST_SIZE || norm > 1 / LEAST_SIZE) return false;
    double start = 0;
    for (size_t k = 0; k < 4 * catalogue->sketch->words; k++) {
        const float element = k < catalogue->rank ? vector[k] : 0;
        start += (double)MOST_ERROR * fabsf(element) - 128.0 * element;
        query->vector[k] = element * quern_byte_unit(k);
    }
    query->start = (float)start;
    return true;
}

static bool make_ready(const struct quern_catalogue *catalogue, size_t first)
{
    atomic_uchar *state = &catalogue->sketch->states[first / QUERN_STRIP];
    unsigned char was = atomic_load_explicit(state, memory_order_acquire);
    if (was >= ENCODING) return was == READY;
    if (!atomic_compare_exchange_strong(state, &was, was == UNSEEN ? SEEN : ENCODING)) return false;
    if (was == UNSEEN) return false;
    encode_strip(catalogue->sketch, catalogue, first);
    return true;
}

bool quern_sketch_bound(const struct quern_catalogue *catalogue,
                        const struct quern_sketch_query *query, size_t first, size_t next,
                        float bounds[QUERN_STRIP])
{
    const struct quern_sketch *sketch = catalogue->sketch;
    if (!make_ready(catalogue, first)) return false;
    __builtin_prefetch(sketch->steps + next);
    __builtin_prefetch(sketch->steps + next + QUERN_STRIP / 2);
    const struct quern_strip strip = {sketch->bytes + first * sketch->words, sketch->words,
                                      sketch->steps + first, sketch->bytes + next * sketch->words};
    sketch->kernels->products(&strip, query->vector, query->start, bounds);
    return true;
}
