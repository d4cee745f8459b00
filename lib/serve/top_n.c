/* Bounded selection over a catalogue, for one search or for a block of them. */
#include "serve/top_n.h"

#include "base/machine.h"
#include "base/sizes.h"
#include "kernels/gemm.h"
#include "solvers/row_solver.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    BLOCK_SEARCHES = 384,
    BLOCK_BYTES = 12 << 20,
    TILES_PER_CHECK = 32,
    GROUP = 8,                    /* rows that are scored together */
    TILE_STRIDE = QUERN_TILE + 16 /* not a power of two, whose rows would share cache sets */
};
static const uint64_t BLOCK_MULTIPLICATIONS = 4000000000; /* a fraction of a second */

/* ---- The heap: the worst match so far is at its root ---- */

int quern_compare_matches(const void *a, const void *b)
{
    quern_match first = *(const quern_match *)a, second = *(const quern_match *)b;
    return quern_match_before(second, first) - quern_match_before(first, second);
}

static void replace_root(quern_match *heap, size_t count, quern_match match)
{
    size_t at = 0;
    for (size_t child = 1; child < count; child = 2 * at + 1) {
        if (child + 1 < count && quern_match_before(heap[child], heap[child + 1])) child++;
        if (!quern_match_before(match, heap[child])) break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = match;
}

static void offer(struct quern_search *search, quern_match match)
{
    quern_match *heap = search->best;
    if (search->count < search->top) {
        size_t at = search->count++;
        for (; at > 0 && quern_match_before(heap[(at - 1) / 2], match); at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
        heap[at] = match;
    } else if (search->top > 0 && quern_match_before(match, heap[0])) {
        replace_root(heap, search->count, match);
    }
}

void quern_search_sort(struct quern_search *search)
{
    for (size_t count = search->count; count > 1; count--) {
        quern_match worst = search->best[0];
        replace_root(search->best, count - 1, search->best[count - 1]);
        search->best[count - 1] = worst;
    }
}

/* No lower key can enter the list. */
static float least_key(const struct quern_search *search)
{
    if (search->top == 0) return INFINITY;
    return search->count < search->top ? -INFINITY : search->best[0].score;
}

/* ---- Starting and finishing ---- */

void quern_search_start(const struct quern_catalogue *catalogue, struct quern_search *search,
                        const float *vector, float offset)
{
    float norm = vector ? quern_norm(catalogue->kernels, vector, catalogue->rank) : 0;
    *search = (struct quern_search){.vector = norm > 0 ? vector : NULL,
                                    .norm = norm,
                                    .offset = offset,
                                    .barred = search->barred,
                                    .best = search->best,
                                    .top = search->top};
    memset(search->barred, 0, quern_bit_words(catalogue->total) * sizeof *search->barred);
}

/* Estimates that overflow compare as NaN, and rows would drop out of the list unseen. */
static quern_status check_reach(const struct quern_catalogue *catalogue,
                                const struct quern_search *search, const quern_model *model,
                                quern_error *err)
{
    if (isfinite(search->norm * catalogue->later_reach[0] + catalogue->bias_size)) return QUERN_OK;
    return quern_model_overflows(model, err);
}

quern_status quern_search_start_user(const struct quern_catalogue *catalogue,
                                     struct quern_search *search, const quern_model *model,
                                     uint32_t user, bool include_seen, bool *known,
                                     quern_error *err)
{
    quern_model_rows row = {0};
    if (user != QUERN_NO_INDEX)
        QUERN_CHECK(quern_model_view(model, QUERN_USERS, user, 1, &row, err));
    *known = row.counts && quern_user_is_known(model, row.factors, row.counts[0]);
    if (*known) {
        quern_search_start(catalogue, search, row.factors, (float)model->spec.mean + row.biases[0]);
    } else {
        bool by_count = model->info.implicit || !model->spec.biases;
        quern_search_start(catalogue, search, NULL, by_count ? 0 : (float)model->spec.data_mean);
        search->by_count = by_count;
    }
    QUERN_CHECK(check_reach(catalogue, search, model, err));
    if (user == QUERN_NO_INDEX || include_seen) return QUERN_OK;
    const uint32_t *seen;
    size_t count;
    QUERN_CHECK(quern_model_seen(model, user, &seen, &count, err));
    quern_bits_set(search->barred, seen, count, NULL);
    return QUERN_OK;
}

quern_status quern_search_finish(const struct quern_catalogue *catalogue,
                                 struct quern_search *search, const quern_model *model,
                                 quern_error *err)
{
    QUERN_CHECK(check_reach(catalogue, search, model, err));
    quern_search_sort(search);
    for (size_t i = 0; i < search->count; i++) {
        float *score = &search->best[i].score;
        *score += search->offset;
        if (!isfinite(*score)) return quern_model_overflows(model, err);
        if (catalogue->cosine && search->vector)
            *score = fmaxf(-1, fminf(*score / search->norm, 1));
    }
    return QUERN_OK;
}

/* ---- Exact keys ---- */

static float inverse_norm(const struct quern_catalogue *catalogue, uint32_t index)
{
    float norm = catalogue->survey->norms[index];
    return norm >= FLT_MIN ? 1 / norm : 0;
}

void quern_search_keys(const struct quern_catalogue *catalogue, const struct quern_search *search,
                       const uint32_t *indices, size_t count, float *keys)
{
    const quern_model_rows *rows = &catalogue->survey->rows;
    const struct quern_picked picked = {rows->factors, rows->stride, catalogue->rank, indices,
                                        count};
    if (search->vector) catalogue->kernels->dots(&picked, search->vector, keys);
    for (size_t i = 0; i < count; i++) {
        float product = search->vector ? keys[i] : 0;
        if (search->by_count)
            keys[i] = (float)rows->counts[indices[i]];
        else if (catalogue->cosine)
            keys[i] = product * inverse_norm(catalogue, indices[i]);
        else
            keys[i] = product + rows->biases[indices[i]];
    }
}

static bool allowed(const struct quern_catalogue *catalogue, const struct quern_search *search,
                    uint32_t index)
{
    return !quern_bit(search->barred, index) &&
           (!search->min_ratings || catalogue->survey->rows.counts[index] >= search->min_ratings);
}

/* At most a tile of them. */
static void offer_rows(const struct quern_catalogue *catalogue, struct quern_search *search,
                       const uint32_t *indices, size_t count)
{
    float keys[QUERN_TILE];
    quern_search_keys(catalogue, search, indices, count, keys);
    for (size_t i = 0; i < count; i++)
        if (!(keys[i] < least_key(search))) offer(search, (quern_match){indices[i], keys[i]});
}

void quern_search_among(const struct quern_catalogue *catalogue, struct quern_search *search,
                        const uint32_t *indices, size_t count)
{
    for (size_t i = 0; i < count;) {
        uint32_t group[QUERN_TILE];
        size_t size = 0;
        for (; i < count && size < QUERN_TILE; i++) {
            if (indices[i] == QUERN_NO_INDEX || !allowed(catalogue, search, indices[i])) continue;
            quern_bit_set(search->barred, indices[i]);
            group[size++] = indices[i];
        }
        offer_rows(catalogue, search, group, size);
    }
}

/* ---- Estimates ---- */

/* How far rounding can put an estimate from its key, from the tile at `first` on. */
static float margin(const struct quern_catalogue *catalogue, const struct quern_search *search,
                    size_t first)
{
    if (!search->vector) return 0;
    float product = search->norm * catalogue->later_reach[first / QUERN_TILE];
    return FLT_EPSILON * ((float)(catalogue->rank + 8) * product + 2 * catalogue->bias_size);
}

/* Whether no member from the tile at `first` on can enter the list, by Cauchy and Schwarz. */
static bool out_of_reach(const struct quern_catalogue *catalogue, const struct quern_search *search,
                         size_t first)
{
    size_t tile = first / QUERN_TILE;
    float most = search->norm * catalogue->later_reach[tile] + catalogue->later_bias[tile];
    return most + margin(catalogue, search, first) < least_key(search);
}

/* Offers those of a tile's members whose product, which `estimates` bounds, may be enough. */
static void sift(const struct quern_catalogue *catalogue, struct quern_search *search, size_t first,
                 size_t count, const float *estimates)
{
    const float *biases = catalogue->biases + first;
    float slack = margin(catalogue, search, first), least = least_key(search) - slack;
    uint32_t found[QUERN_TILE];
    size_t total = catalogue->kernels->collect(estimates, biases, count, least, found);
    for (size_t i = 0; i < total;) {
        uint32_t group[GROUP] = {0};
        size_t size = 0;
        for (; i < total && size < GROUP; i++) {
            uint32_t index = catalogue->members[first + found[i]];
            group[size] = index;
            size += estimates[found[i]] + biases[found[i]] >= least &&
                    allowed(catalogue, search, index);
        }
        offer_rows(catalogue, search, group, size);
        least = least_key(search) - slack;
    }
}

static void run_by_count(const struct quern_catalogue *catalogue, struct quern_search *search)
{
    for (uint32_t at = 0; at < catalogue->count; at++) {
        uint32_t index = catalogue->members[at];
        float key = (float)catalogue->survey->rows.counts[index];
        if (key >= least_key(search) && allowed(catalogue, search, index))
            offer(search, (quern_match){index, key});
    }
}

void quern_search_run(const struct quern_catalogue *catalogue, struct quern_search *search)
{
    if (search->by_count) {
        run_by_count(catalogue, search);
        return;
    }
    for (size_t first = 0; first < catalogue->count && !out_of_reach(catalogue, search, first);
         first += QUERN_TILE) {
        size_t count = quern_min(QUERN_TILE, catalogue->count - first);
        const float *reaches = catalogue->reaches + first;
        float bounds[QUERN_TILE];
        catalogue->kernels->blend(search->norm, reaches, 0, reaches, count, bounds);
        sift(catalogue, search, first, count, bounds);
    }
}

/* ---- Counting for targets ---- */

void quern_targets_count(const struct quern_row_kernels *kernels, struct quern_target *targets,
                         size_t target_count, const float *keys, size_t count, int step)
{
    if (target_count < QUERN_MANY_TARGETS) {
        for (uint32_t p = 0, before = 0; p < target_count; p++) {
            uint32_t ahead[2];
            kernels->count_from(keys, count, (const float[2]){targets[p].match.score, INFINITY},
                                ahead);
            targets[p].between += (uint32_t)step * (ahead[0] - before);
            before = ahead[0];
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct quern_target *first = targets;
        for (size_t left = target_count; left > 1; left -= left / 2)
            first += first[left / 2 - 1].match.score > keys[i] ? left / 2 : 0;
        if (first->match.score <= keys[i]) first->between += (uint32_t)step;
    }
}

/* Adds a tile's members to the targets' counts. Estimates serve for as long as few of them are too
 * close to a target to tell. They are used up. */
static void count_ahead(const struct quern_catalogue *catalogue, const struct quern_search *search,
                        size_t first, size_t count, float *estimates)
{
    const uint32_t *members = catalogue->members + first;
    float slack = margin(catalogue, search, first);
    uint32_t ahead[QUERN_MANY_TARGETS], doubts = 0;
    size_t p = 0;
    catalogue->kernels->blend(1, estimates, 1, catalogue->biases + first, count, estimates);
    for (; p < search->target_count && search->target_count < QUERN_MANY_TARGETS; p++) {
        const float score = search->targets[p].match.score,
                    bounds[2] = {score + slack, score - slack};
        uint32_t counts[2];
        catalogue->kernels->count_from(estimates, count, bounds, counts);
        doubts += counts[1] - counts[0];
        if (doubts > QUERN_TILE / 8) break;
        ahead[p] = counts[0];
        for (size_t i = 0, close = counts[1] - counts[0]; close > 0 && i < count; i++) {
            if ((estimates[i] >= bounds[0]) == (estimates[i] >= bounds[1])) continue;
            float key;
            quern_search_keys(catalogue, search, &members[i], 1, &key);
            ahead[p] += key >= score;
            close--;
        }
    }
    if (p < search->target_count) {
        quern_search_keys(catalogue, search, members, count, estimates);
        quern_targets_count(catalogue->kernels, search->targets, search->target_count, estimates,
                            count, 1);
        return;
    }
    while (p-- > 0)
        search->targets[p].between += ahead[p] - (p > 0 ? ahead[p - 1] : 0);
}

/* ---- Blocks ---- */

size_t quern_block_capacity(const struct quern_catalogue *catalogue, size_t top, uint64_t wanted)
{
    uint64_t bytes = quern_bit_words(catalogue->total) * sizeof(uint64_t) +
                     top * sizeof(quern_match) + catalogue->rank * sizeof(float);
    uint64_t multiplications = (catalogue->count + 1ULL) * (catalogue->rank + 1);
    uint64_t most = quern_min(BLOCK_BYTES / bytes, BLOCK_MULTIPLICATIONS / multiplications);
    return quern_max(1, quern_min(quern_min(most, BLOCK_SEARCHES), wanted));
}

quern_status quern_block_init(struct quern_block *block, const struct quern_catalogue *catalogue,
                              size_t capacity, size_t top, quern_error *err)
{
    size_t words = quern_bit_words(catalogue->total);
    *block = (struct quern_block){.capacity = capacity};
    QUERN_CHECK(QUERN_NEW(block->searches, capacity, err));
    QUERN_CHECK(QUERN_NEW(block->running, capacity, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->vectors, capacity * catalogue->rank, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->tile, (size_t)TILE_STRIDE * catalogue->rank, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->estimates, capacity * QUERN_TILE, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->bits, capacity * words, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->matches, capacity * top, err));
    for (size_t i = 0; i < capacity; i++)
        block->searches[i] = (struct quern_search){
            .barred = block->bits + i * words, .best = block->matches + i * top, .top = top};
    return QUERN_OK;
}

void quern_block_release(struct quern_block *block)
{
    quern_free(block->searches);
    quern_free((void *)block->running);
    quern_free(block->vectors);
    quern_free(block->tile);
    quern_free(block->estimates);
    quern_free(block->bits);
    quern_free(block->matches);
    *block = (struct quern_block){0};
}

static void place(struct quern_block *block, size_t rank, size_t row, struct quern_search *search)
{
    block->running[row] = search;
    if (search->vector)
        memcpy(block->vectors + row * rank, search->vector, rank * sizeof(float));
    else
        memset(block->vectors + row * rank, 0, rank * sizeof(float));
}

static void estimate_tile(struct quern_block *block, const struct quern_catalogue *catalogue,
                          size_t running, size_t first, size_t count)
{
    const quern_model_rows *rows = &catalogue->survey->rows;
    size_t rank = catalogue->rank;
    if (rank == 0) {
        memset(block->estimates, 0, running * QUERN_TILE * sizeof *block->estimates);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t index = catalogue->members[first + i];
        const float *row = rows->factors + index * rows->stride;
        float weight = catalogue->cosine ? inverse_norm(catalogue, index) : 1;
        for (size_t k = 0; k < rank; k++)
            block->tile[k * TILE_STRIDE + i] = weight * row[k];
    }
    quern_gemm_f32(running, count, rank, 1, block->vectors, rank, 1, block->tile, TILE_STRIDE, 1, 0,
                   block->estimates, QUERN_TILE, 1);
}

quern_status quern_block_run(struct quern_block *block, const struct quern_catalogue *catalogue,
                             size_t count,
                             quern_status (*check_in)(void *context, quern_error *err),
                             void *context, quern_error *err)
{
    uint64_t mode = quern_float_mode_enter();
    size_t running = 0;
    for (size_t i = 0; i < count; i++) {
        struct quern_search *search = &block->searches[i];
        if (search->target_count > 0 || (search->vector && count >= QUERN_PRODUCT_SEARCHES))
            place(block, catalogue->rank, running++, search);
        else
            quern_search_run(catalogue, search);
    }
    for (size_t first = 0; first < catalogue->count; first += QUERN_TILE) {
        for (size_t row = running; row-- > 0;) {
            const struct quern_search *search = block->running[row];
            if (search->target_count == 0 && out_of_reach(catalogue, search, first))
                place(block, catalogue->rank, row, block->running[--running]);
        }
        if (running == 0) break;
        size_t members = quern_min(QUERN_TILE, catalogue->count - first);
        estimate_tile(block, catalogue, running, first, members);
        for (size_t row = 0; row < running; row++) {
            struct quern_search *search = block->running[row];
            float *estimates = block->estimates + row * QUERN_TILE;
            sift(catalogue, search, first, members, estimates);
            if (search->target_count > 0) count_ahead(catalogue, search, first, members, estimates);
        }
        if (!check_in || (first / QUERN_TILE + 1) % TILES_PER_CHECK != 0) continue;
        quern_float_mode_restore(mode);
        QUERN_CHECK(check_in(context, err));
        quern_float_mode_enter();
    }
    quern_float_mode_restore(mode);
    return QUERN_OK;
}
