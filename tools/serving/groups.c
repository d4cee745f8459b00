#include "serving/groups.h"

#include "serving/labels.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ENTRIES = 1 << 26, PROBES = 16 };

struct entries {
    const char *separator;
    uint32_t *members;
    quern_id *names;
    size_t count, capacity;
    bool has_bars; /* some name looks like several */
};

static quern_status add_entry(struct entries *all, uint32_t member, const char *name,
                              const char *end, quern_error *err)
{
    while (name < end && *name == ' ')
        name++;
    while (name < end && end[-1] == ' ')
        end--;
    const size_t length = (size_t)(end - name);
    if (length == 0) return QUERN_OK;
    if (all->count == MOST_ENTRIES)
        return cli_fail(err, QUERN_ELIMIT, "--groups has more entries than the limit of %s",
                        cli_count(MOST_ENTRIES).text);
    if (all->count == all->capacity) {
        all->capacity = 2 * all->capacity + 64;
        uint32_t *members = reallocarray(all->members, all->capacity, sizeof *members);
        if (members) all->members = members;
        quern_id *names = reallocarray(all->names, all->capacity, sizeof *names);
        if (names) all->names = names;
        if (!members || !names) return cli_out_of_memory(err);
    }
    char *copy = malloc(length);
    if (!copy) return cli_out_of_memory(err);
    all->has_bars |= memchr(name, '|', length) != NULL;
    all->members[all->count] = member;
    all->names[all->count++] = (quern_id){memcpy(copy, name, length), length};
    return QUERN_OK;
}

static quern_status keep_cell(void *user, uint32_t index, quern_id cell, bool *gained,
                              quern_error *err)
{
    struct entries *all = user;
    const size_t width = all->separator ? strlen(all->separator) : 0;
    const char *at = cell.bytes, *end = at + cell.length;
    *gained = true;
    for (const char *next; width && (next = memmem(at, (size_t)(end - at), all->separator, width));
         at = next + width)
        CLI_CHECK(add_entry(all, index, at, next, err));
    return add_entry(all, index, at, end, err);
}

/* Whether some evenly spaced entries are each alone in their group, as titles would be. */
static bool looks_like_titles(const struct entries *all)
{
    if (all->count < PROBES) return false;
    for (size_t probe = 0; probe < PROBES; probe++) {
        const quern_id *name = &all->names[all->count / PROBES * probe];
        for (const quern_id *other = all->names; other < all->names + all->count; other++)
            if (other != name && other->length == name->length &&
                memcmp(other->bytes, name->bytes, name->length) == 0)
                return false;
    }
    return true;
}

quern_status groups_read(cli_context *cli, const group_settings *settings, const quern_model *model,
                         quern_side side, quern_groups **out, quern_error *err)
{
    struct entries all = {.separator = settings->separator};
    const labels_request request = {model,     side, settings->columns, "group", "GROUP",
                                    keep_cell, &all};
    quern_status st;
    *out = NULL;
    if (settings->paths.count == 0) return QUERN_OK;
    for (size_t i = 0; i < settings->paths.count; i++)
        CLI_TRY(labels_read(cli, &request, settings->paths.texts[i], err));
    if (all.has_bars && !all.separator)
        cli_note(cli, "a cell such as A|B is one group; --group-separator '|' makes it two");
    if (!settings->columns && looks_like_titles(&all))
        cli_warn("the second column of --groups seems to give each id a group of its own, so "
                 "--per-group does little; choose other --group-columns");
    st = quern_groups_create(model, side, all.members, all.names, all.count, out, err);
done:
    for (size_t i = 0; i < all.count; i++)
        free((void *)all.names[i].bytes);
    free(all.members);
    free(all.names);
    return st;
}
