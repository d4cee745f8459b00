/* Many lists at once: workers fill a round of blocks, and the caller's thread hands them over. */
#include "base/machine.h"
#include "base/options.h"
#include "base/sizes.h"
#include "kernels/gemm.h"
#include "serve/block.h"
#include "serve/cooccurrence.h"
#include "serve/exclusion.h"
#include "serve/groups.h"

enum { ROUND_BLOCKS = 8, ROUND_BYTES = 4 << 20 }; /* for each worker, at most */

struct listing {
    const quern_model *model;
    quern_side side; /* whose lists they are */
    bool similar;
    const quern_id *ids; /* NULL for all of that side */
    uint64_t count;
    quern_list_options options;
    quern_filter filter;

    struct quern_catalogue catalogue;
    struct quern_exclusion exclusion;
    struct quern_cooccurrence cooccurrence; /* if histories come before factors in comparing */
    struct quern_workers *workers;
    struct quern_block *blocks;    /* one for each worker */
    uint64_t *marks;               /* a bitmap for each worker */
    size_t top, depth, block_size; /* the depth is how far one pass looks */
    uint32_t floor;                /* for `well_rated` */

    uint64_t round_first, round_size;
    quern_list *lists;    /* [round_size] */
    quern_match *matches; /* [round_size][top] */
};

void quern_list_options_init(quern_list_options *options, size_t size)
{
    const quern_list_options defaults = {.top = 10};
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

static quern_status identify(const struct listing *job, uint64_t position, quern_id *id,
                             uint32_t *index, quern_error *err)
{
    if (job->ids) {
        *id = job->ids[position];
        return quern_model_find(job->model, job->side, id, 1, index, err);
    }
    *index = (uint32_t)position;
    return quern_model_id(job->model, job->side, *index, id, err);
}

static quern_status start_similar(struct quern_search *search, uint32_t index, quern_error *err)
{
    const quern_model_rows *rows = &search->catalogue->survey->rows;
    const bool known =
        index != QUERN_NO_INDEX &&
        quern_row_is_informed(search->catalogue->model, rows->counts[index], rows->biases[index]);
    struct quern_query query = {.known = known, .prior_weight = 1};
    if (query.known) query.vector = rows->factors + index * rows->stride;
    QUERN_CHECK(quern_search_start(search, &query, err));
    quern_bits_set(search->barred, &index, 1, NULL);
    return QUERN_OK;
}

/* A list of the round that needs a pass. */
struct pending {
    size_t slot;
    uint32_t floor; /* the ratings that a neighbour needs */
    size_t shared;  /* the matches that co-occurrence found */
};

static struct quern_capped capped(const struct listing *job, unsigned worker, size_t slot)
{
    return (struct quern_capped){&job->filter,
                                 job->marks + worker * quern_bit_words(job->catalogue.total),
                                 job->matches + slot * job->top, job->lists[slot].count, job->top};
}

static quern_status start_pass(const struct listing *job, unsigned worker, struct pending *pending,
                               struct quern_search *search, quern_error *err)
{
    const struct quern_capped so_far = capped(job, worker, pending->slot);
    quern_list *list = &job->lists[pending->slot];
    uint32_t index;
    QUERN_CHECK(identify(job, job->round_first + pending->slot, &list->id, &index, err));
    QUERN_CHECK(job->similar ? start_similar(search, index, err)
                             : quern_search_start_user(search, index, job->filter.include_seen,
                                                       job->blocks[worker].scratch, err));
    list->known = search->query.known;
    search->top = list->known || !(job->similar || job->options.skip_unknown) ? job->depth : 0;
    if (job->similar && !job->cooccurrence.norms) /* the neighbours of a rare item may be as rare */
        pending->floor =
            list->known
                ? (uint32_t)quern_min(pending->floor, job->catalogue.survey->rows.counts[index])
                : 0;
    search->min_ratings = pending->floor;
    QUERN_CHECK(quern_exclusion_bar(&job->exclusion, list->id, search->barred, err));
    quern_capped_bar(&so_far, search);
    uint64_t mode = quern_float_mode_enter();
    quern_search_sparse(search);
    quern_float_mode_restore(mode);
    return QUERN_OK;
}

/* Begins a list with the ids that co-occur with its own, and sets *lacking if factors could add
 * more. */
static quern_status list_cooccurring(const struct listing *job, unsigned worker,
                                     struct pending *pending, struct quern_search *search,
                                     bool *lacking, quern_error *err)
{
    quern_list *list = &job->lists[pending->slot];
    struct quern_capped so_far = capped(job, worker, pending->slot);
    uint32_t index;
    QUERN_CHECK(identify(job, job->round_first + pending->slot, &list->id, &index, err));
    const struct quern_likeness *likeness =
        quern_cooccurrence_of(&job->cooccurrence, index, worker);
    do {
        QUERN_CHECK(quern_search_start(search, &(struct quern_query){0}, err));
        search->fixed = likeness->keys;
        search->top = job->depth;
        search->min_ratings = 0;
        quern_bits_set(search->barred, &index, 1, NULL);
        quern_capped_bar(&so_far, search);
        quern_search_among(search, likeness->listed, likeness->count);
        quern_search_sort(search);
    } while (!quern_capped_admit(&so_far, search));
    list->known = index != QUERN_NO_INDEX && job->catalogue.survey->rows.counts[index] > 0;
    list->matches = so_far.matches;
    list->count = pending->shared = so_far.count;
    *lacking = list->known && list->count < job->top && job->catalogue.survey->norms[index] > 0;
    return QUERN_OK;
}

/* Returns whether the list is complete. One that the floor left short starts again with half of it.
 */
static bool end_pass(const struct listing *job, unsigned worker, struct pending *pending,
                     const struct quern_search *search)
{
    struct quern_capped so_far = capped(job, worker, pending->slot);
    quern_list *list = &job->lists[pending->slot];
    const bool complete = quern_capped_admit(&so_far, search);
    list->matches = so_far.matches;
    list->count = so_far.count;
    if (!complete) return false;
    if (list->count < job->top && pending->floor > 0) {
        pending->floor /= 2;
        list->count = pending->shared;
        return false;
    }
    /* Ids that do not co-occur score below all that do. */
    for (size_t k = pending->shared; job->cooccurrence.norms && k < list->count; k++)
        so_far.matches[k].score = (so_far.matches[k].score - 1) / 2;
    return true;
}

static quern_status make_block(void *context, uint64_t index, unsigned worker, quern_error *err)
{
    const struct listing *job = context;
    struct quern_block *block = &job->blocks[worker];
    struct pending pending[QUERN_BLOCK_SEARCHES];
    const uint64_t first = job->round_first + index * job->block_size;
    size_t count = 0;
    for (size_t i = 0; i < quern_min(job->block_size, job->count - first); i++) {
        bool lacking = true;
        pending[count] = (struct pending){index * job->block_size + i, job->floor};
        job->lists[pending[count].slot].count = 0;
        if (job->cooccurrence.norms)
            QUERN_CHECK(
                list_cooccurring(job, worker, &pending[count], block->searches, &lacking, err));
        count += lacking;
    }
    while (count > 0) {
        size_t left = 0;
        for (size_t i = 0; i < count; i++)
            QUERN_CHECK(start_pass(job, worker, &pending[i], &block->searches[i], err));
        QUERN_CHECK(quern_block_run(block, count, err));
        for (size_t i = 0; i < count; i++) {
            QUERN_CHECK(quern_search_finish(&block->searches[i], err));
            if (!end_pass(job, worker, &pending[i], &block->searches[i]))
                pending[left++] = pending[i];
        }
        count = left;
        if (worker == 0)
            QUERN_CHECK(quern_report(job->options.progress, job->options.progress_user, "ranking",
                                     first, job->count, err));
    }
    return QUERN_OK;
}

static quern_status require_ids(const struct listing *job, quern_error *err)
{
    for (uint64_t i = 0; job->ids && i < job->count; i++) {
        quern_id id;
        uint32_t index;
        quern_model_rows row;
        QUERN_CHECK(identify(job, i, &id, &index, err));
        if (index == QUERN_NO_INDEX)
            return QUERN_FAIL(err, QUERN_ENOTFOUND,
                              "%s has no %s '%s'; ids must match those in training exactly",
                              quern_file_name(job->model->file), quern_side_name(job->side),
                              quern_quote(id.bytes, id.length).text);
        QUERN_CHECK(quern_model_view(job->model, job->side, index, 1, &row, err));
        if (!quern_row_is_informed(job->model, row.counts[0], row.biases[0]))
            return QUERN_FAIL(
                err, QUERN_ENOTFOUND,
                "%s knows nothing about the %s '%s', as none of its ratings was of use",
                quern_file_name(job->model->file), quern_side_name(job->side),
                quern_quote(id.bytes, id.length).text);
    }
    return QUERN_OK;
}

static quern_status check_similar(const struct listing *job, quern_error *err)
{
    if (!quern_model_blend(job->model) &&
        (job->model->spec.rank == 0 || !job->model->sides[job->side].factors))
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has no factors to compare; train one with a rank of 1 or more",
                          quern_file_name(job->model->file));
    if (job->options.exclude)
        return QUERN_FAIL(err, QUERN_EINVAL, "`exclude` applies only to recommending");
    return job->options.skip_unknown ? QUERN_OK : require_ids(job, err);
}

/* A quarter of the count of the row that the median rating belongs to, so that only a long tail is
 * cut. It is at most the rank, as that many ratings determine a row. */
static uint32_t well_rated_floor(const struct quern_catalogue *catalogue)
{
    const uint32_t *counts = catalogue->survey->rows.counts;
    uint64_t ratings[QUERN_MAX_RANK + 1] = {0},
                                      total = 0; /* of the rows that would set each floor */
    for (uint32_t i = 0; i < catalogue->total; i++) {
        ratings[quern_min(counts[i] / 4, catalogue->rank)] += counts[i];
        total += counts[i];
    }
    uint32_t floor = 0;
    for (uint64_t below = ratings[0]; 2 * below < total; below += ratings[floor])
        floor++;
    return floor;
}

/* Only the users who were asked for are gathered, so a few cost little however large the data. */
static quern_status load_exclusion(struct listing *job, quern_error *err)
{
    const quern_ratings *data = job->options.exclude;
    bool *wanted = NULL;
    quern_status st;
    if (data && job->ids) {
        QUERN_TRY(QUERN_NEW(wanted, quern_ratings_describe(data)->users, err));
        for (uint64_t i = 0; i < job->count; i++) {
            uint32_t index;
            QUERN_TRY(quern_ratings_find(data, QUERN_USERS, job->ids[i], &index, err));
            if (index != QUERN_NO_INDEX) wanted[index] = true;
        }
    }
    const struct quern_csr_request request = {.data = data,
                                              .side = QUERN_USERS,
                                              .wanted = wanted,
                                              .progress = job->options.progress,
                                              .progress_user = job->options.progress_user};
    st = quern_exclusion_init(&job->exclusion, job->model, &request, job->workers, err);
done:
    quern_free(wanted);
    return st;
}

static quern_status prepare(struct listing *job, const quern_list_options *options,
                            quern_error *err)
{
    const quern_model *model = job->model;
    quern_side offered = job->similar ? job->side : QUERN_ITEMS;
    QUERN_CHECK(quern_check_side(job->side, err));
    quern_list_options_init(&job->options, sizeof job->options);
    QUERN_CHECK(quern_struct_load(&job->options, sizeof job->options, options, err));
    QUERN_CHECK(quern_filter_load(model, offered, job->options.filter, &job->filter, err));
    QUERN_CHECK(quern_groups_check(model, offered, &job->filter, err));
    if (!job->ids) job->count = quern_model_ids(model, job->side)->count;
    if (job->similar) QUERN_CHECK(check_similar(job, err));

    QUERN_CHECK(
        quern_catalogue_init(&job->catalogue, model, offered, job->similar, &job->filter, err));
    job->top = quern_min(job->options.top, job->catalogue.count);
    job->depth = quern_min(quern_capped_depth(&job->filter, job->top), job->catalogue.count);
    if (job->similar && job->options.well_rated && job->top < job->catalogue.count)
        job->floor = well_rated_floor(&job->catalogue);
    job->block_size = quern_block_capacity(&job->catalogue, job->depth, job->count);
    uint64_t blocks = quern_max(1, quern_div_up(job->count, job->block_size));
    QUERN_CHECK(quern_workers_create(job->options.threads, blocks, &job->workers, err));
    QUERN_CHECK(load_exclusion(job, err));
    const struct quern_job team = {job->workers, job->options.progress, job->options.progress_user};
    if (job->similar && quern_model_blend(model))
        QUERN_CHECK(quern_cooccurrence_init(&job->cooccurrence, model, job->side, &team, err));

    unsigned threads = quern_workers_count(job->workers);
    uint64_t block_bytes = job->block_size * (job->top * sizeof(quern_match) + sizeof(quern_list));
    uint64_t each = quern_max(1, quern_min(ROUND_BLOCKS, ROUND_BYTES / block_bytes));
    job->round_size = quern_min(each * threads, blocks) * job->block_size;
    QUERN_CHECK(QUERN_NEW(job->lists, job->round_size, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(job->matches, quern_mul(job->round_size, job->top), err));
    QUERN_CHECK(QUERN_NEW(job->marks, threads * quern_bit_words(job->catalogue.total), err));
    QUERN_CHECK(QUERN_NEW(job->blocks, threads, err));
    for (unsigned i = 0; i < threads; i++)
        QUERN_CHECK(
            quern_block_init(&job->blocks[i], &job->catalogue, job->block_size, job->depth, err));
    return QUERN_OK;
}

static void release(struct listing *job)
{
    for (unsigned i = 0; job->blocks && i < quern_workers_count(job->workers); i++)
        quern_block_release(&job->blocks[i]);
    quern_free(job->blocks);
    quern_free(job->marks);
    quern_free(job->lists);
    quern_free(job->matches);
    quern_workers_free(job->workers);
    quern_cooccurrence_release(&job->cooccurrence);
    quern_exclusion_release(&job->exclusion);
    quern_catalogue_release(&job->catalogue);
}

static quern_status run(struct listing *job, const quern_list_options *options,
                        quern_list_fn receive, void *user, quern_error *err)
{
    quern_error unwanted;
    quern_status st;
    QUERN_TRY(prepare(job, options, err));
    for (; job->round_first < job->count; job->round_first += job->round_size) {
        uint64_t count = quern_min(job->round_size, job->count - job->round_first);
        if (count >= QUERN_PRODUCT_SEARCHES)
            QUERN_TRY(quern_gemm_reserve(quern_workers_count(job->workers), err));
        QUERN_TRY(quern_workers_for(job->workers, quern_div_up(count, job->block_size), make_block,
                                    job, err));
        for (uint64_t i = 0; i < count; i++)
            QUERN_TRY(receive(&job->lists[i], user, err ? err : &unwanted));
        QUERN_TRY(quern_report(job->options.progress, job->options.progress_user, "ranking",
                               job->round_first + count, job->count, err));
    }
done:
    release(job);
    return st;
}

quern_status quern_recommend(const quern_model *model, const quern_id *users, size_t count,
                             const quern_list_options *options, quern_list_fn receive, void *user,
                             quern_error *err)
{
    struct listing job = {.model = model, .side = QUERN_USERS, .ids = users, .count = count};
    return run(&job, options, receive, user, err);
}

quern_status quern_similar(const quern_model *model, quern_side side, const quern_id *ids,
                           size_t count, const quern_list_options *options, quern_list_fn receive,
                           void *user, quern_error *err)
{
    struct listing job = {
        .model = model, .side = side, .similar = true, .ids = ids, .count = count};
    return run(&job, options, receive, user, err);
}
