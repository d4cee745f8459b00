#include "serve/groups.h"

#include "base/sizes.h"

#include <stdlib.h>

/* Who is in what, both ways round, in CSR. */
struct quern_groups {
    const quern_model *model;
    quern_side side;
    uint32_t *group_starts, *members; /* of each group */
    uint32_t *member_starts, *groups; /* of each member */
};

struct entry {
    quern_id name;
    uint32_t member;
};

static int compare_entries(const void *a, const void *b)
{
    const struct entry *first = a, *second = b;
    int order = quern_id_compare(first->name, second->name);
    return order ? order : (first->member > second->member) - (first->member < second->member);
}

static quern_status index_entries(quern_groups *all, const struct entry *sorted, size_t count,
                                  quern_error *err)
{
    const uint32_t rows = quern_model_ids(all->model, all->side)->count;
    uint32_t groups = 0, total = 0;
    QUERN_CHECK(QUERN_NEW(all->group_starts, count + 1, err));
    QUERN_CHECK(QUERN_NEW(all->members, count, err));
    QUERN_CHECK(QUERN_NEW(all->member_starts, rows + 1ULL, err));
    QUERN_CHECK(QUERN_NEW(all->groups, count, err));
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_entries(&sorted[i - 1], &sorted[i]) == 0) continue;
        groups += i == 0 || !quern_same_id(sorted[i - 1].name, sorted[i].name);
        all->members[total++] = sorted[i].member;
        all->group_starts[groups] = total;
        all->member_starts[sorted[i].member]++;
    }
    /* Each start begins at its row's end, and moves down as the row is filled. */
    for (uint32_t row = 0; row < rows; row++)
        all->member_starts[row + 1] += all->member_starts[row];
    for (uint32_t group = 0; group < groups; group++)
        for (uint32_t at = all->group_starts[group]; at < all->group_starts[group + 1]; at++)
            all->groups[--all->member_starts[all->members[at]]] = group;
    return QUERN_OK;
}

quern_status quern_groups_create(const quern_model *model, quern_side side, const uint32_t *members,
                                 const quern_id *names, size_t count, quern_groups **out,
                                 quern_error *err)
{
    struct entry *entries = NULL;
    quern_groups *all = NULL;
    size_t known = 0;
    quern_status st;
    *out = NULL;
    QUERN_CHECK(quern_check_side(side, err));
    if (count >= UINT32_MAX)
        return QUERN_FAIL(err, QUERN_ELIMIT, "groups can have fewer than 2^32 entries in all");
    QUERN_CHECK(quern_check_indices(model, side, members, count, err));
    QUERN_TRY(QUERN_NEW(entries, count, err));
    for (size_t i = 0; i < count; i++)
        if (members[i] != QUERN_NO_INDEX) entries[known++] = (struct entry){names[i], members[i]};
    qsort(entries, known, sizeof *entries, compare_entries);
    QUERN_TRY(QUERN_NEW(all, 1, err));
    *all = (quern_groups){.model = model, .side = side};
    QUERN_TRY(index_entries(all, entries, known, err));
    *out = all;
    all = NULL;
done:
    quern_groups_free(all);
    quern_free(entries);
    return st;
}

void quern_groups_free(quern_groups *groups)
{
    if (!groups) return;
    quern_free(groups->group_starts);
    quern_free(groups->members);
    quern_free(groups->member_starts);
    quern_free(groups->groups);
    quern_free(groups);
}

quern_status quern_groups_check(const quern_model *model, quern_side side,
                                const quern_filter *filter, quern_error *err)
{
    if (!filter->groups != !filter->per_group)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "a filter takes groups and a cap of at least 1 together");
    if (filter->groups && (filter->groups->model != model || filter->groups->side != side))
        return QUERN_FAIL(err, QUERN_EINVAL, "the groups are not of this model's %ss",
                          quern_side_name(side));
    return QUERN_OK;
}

size_t quern_capped_depth(const quern_filter *filter, size_t lacking)
{
    return filter->groups ? quern_mul(lacking, 4) : lacking;
}

/* How many of the list's first `count`, which are marked, are in the group. Goes through those or
 * through the group, whichever is shorter. */
static uint32_t taken(const struct quern_capped *list, size_t count, uint32_t group)
{
    const quern_groups *all = list->filter->groups;
    const uint32_t first = all->group_starts[group], end = all->group_starts[group + 1];
    uint32_t found = 0;
    if (end - first <= count) {
        for (uint32_t at = first; at < end; at++)
            found += quern_bit(list->marks, all->members[at]);
        return found;
    }
    for (const quern_match *match = list->matches; match < list->matches + count; match++)
        for (uint32_t at = all->member_starts[match->index];
             at < all->member_starts[match->index + 1]; at++)
            found += all->groups[at] == group;
    return found;
}

static void unmark(const struct quern_capped *list)
{
    for (size_t i = 0; i < list->count; i++)
        list->marks[list->matches[i].index / 64] = 0;
}

void quern_capped_bar(const struct quern_capped *list, struct quern_search *search)
{
    const quern_groups *all = list->filter->groups;
    for (size_t i = 0; i < list->count; i++) {
        const uint32_t index = list->matches[i].index;
        quern_bit_set(list->marks, index);
        quern_bit_set(search->barred, index);
        if (!all) continue;
        for (uint32_t at = all->member_starts[index]; at < all->member_starts[index + 1]; at++) {
            const uint32_t *starts = &all->group_starts[all->groups[at]];
            if (taken(list, i + 1, all->groups[at]) == list->filter->per_group)
                quern_bits_set(search->barred, all->members + starts[0], starts[1] - starts[0],
                               NULL);
        }
    }
    unmark(list);
}

static bool has_room(const struct quern_capped *list, uint32_t index)
{
    const quern_groups *all = list->filter->groups;
    for (uint32_t at = all->member_starts[index]; at < all->member_starts[index + 1]; at++)
        if (taken(list, list->count, all->groups[at]) >= list->filter->per_group) return false;
    return true;
}

bool quern_capped_admit(struct quern_capped *list, const struct quern_search *search)
{
    for (size_t i = 0; i < list->count; i++)
        quern_bit_set(list->marks, list->matches[i].index);
    for (size_t i = 0; i < search->count && list->count < list->top; i++) {
        const quern_match match = search->best[i];
        if (list->filter->groups && !has_room(list, match.index)) continue;
        quern_bit_set(list->marks, match.index);
        list->matches[list->count++] = match;
    }
    unmark(list);
    return list->count == list->top || search->count < search->top || search->count == 0;
}
