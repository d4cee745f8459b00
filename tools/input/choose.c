/* Ranks the names in an archive or a directory. */
#include "input/choose.h"

#include "cli/cli.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum rank { NOT_DATA, DATA, PART, MENTIONS_RATINGS, NAMED_RATINGS };

quern_status input_listing_add(input_listing *listing, const char *name, quern_error *err)
{
    if (listing->count == listing->capacity) {
        size_t capacity = listing->capacity * 2 + 16;
        struct input_entry *entries = realloc(listing->entries, capacity * sizeof *entries);
        if (!entries) return cli_out_of_memory(err);
        listing->entries = entries;
        listing->capacity = capacity;
    }
    char *copy = strdup(name);
    if (!copy) return cli_out_of_memory(err);
    listing->entries[listing->count++] = (struct input_entry){copy, false};
    return QUERN_OK;
}

void input_listing_clear(input_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i].name);
    free(listing->entries);
    *listing = (input_listing){0};
}

bool input_has_suffix(const char *name, const char *suffix)
{
    size_t length = strlen(name), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(name + length - suffix_length, suffix) == 0;
}

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, FNM_CASEFOLD) == 0) return true;
    return false;
}

/* The length of the directory that holds a file, without any partitions at its end. Those that
 * part a training set from a test set are not to be joined, so they stay. */
static size_t table_length(const char *path)
{
    size_t length = (size_t)(cli_base_name(path) - path);
    while (length) {
        size_t start = length - 1;
        while (start && path[start - 1] != '/')
            start--;
        const char *value = memchr(path + start, '=', length - start);
        if (!value || strncmp(value, "=train/", 7) == 0 || strncmp(value, "=test/", 6) == 0) break;
        length = start;
    }
    return length;
}

bool input_is_in_partition(const char *path)
{
    return path + table_length(path) < cli_base_name(path);
}

/* As pyarrow, Polars and DuckDB name the files of one table: 5c1f...-0, 00000000, data_0. */
static bool is_numbered_parquet(const char *base)
{
    enum { UUID_DIGITS = 32 };
    if (strspn(base, "0123456789abcdef") == UUID_DIGITS) base += UUID_DIGITS;
    if (strncmp(base, "data_", strlen("data_")) == 0) base += strlen("data_");
    const size_t digits = strspn(base, "0123456789-_");
    return digits && base[digits] == '.' && input_has_suffix(base, ".parquet");
}

static enum rank rank_of(const char *name)
{
    static const char *const other[] = {
        "_*",    "*readme*", "licen[cs]e*", "copying*",    "citation*", "checksums*",
        "*.md",  "*.htm",    "*.html",      "*.pdf",       "*.doc",     "*.docx",
        "*.crc", "*.md5",    "*.sh",        "*.pl",        "*.py",      "*.ipynb",
        "*.png", "*.jpg",    "thumbs.db",   "desktop.ini", NULL};
    static const char *const named[] = {"rating",    "ratings", "rating.*",
                                        "ratings.*", "u.data",  NULL};
    static const char *const mentions[] = {"rating*", "*[!a-z]rating*", NULL};
    static const char *const parts[] = {"part-*[0-9]*", "part.[0-9]*", "mv_[0-9]*.txt", NULL};
    static const char *const partition_parts[] = {"data_[0-9]*", "[0-9]*_[0-9]*", NULL};
    const char *base = cli_base_name(name);
    if (matches_any(base, other)) return NOT_DATA;
    if (input_is_in_partition(name) && matches_any(base, partition_parts)) return PART;
    if (is_numbered_parquet(base)) return PART;
    if (matches_any(base, named)) return NAMED_RATINGS;
    if (matches_any(base, mentions) || strstr(base, "Rating")) return MENTIONS_RATINGS;
    return matches_any(base, parts) ? PART : DATA;
}

static bool is_member(const char *name, const char *member)
{
    return strcmp(name, member) == 0 || fnmatch(member, name, 0) == 0 ||
           fnmatch(member, cli_base_name(name), 0) == 0;
}

static quern_status ask(const input_listing *listing, const char *place, const char *problem,
                        bool only_chosen, quern_error *err)
{
    char list[600] = "";
    for (size_t i = 0, length = 0; i < listing->count; i++) {
        const char *name = listing->entries[i].name;
        if (only_chosen && !listing->entries[i].chosen) continue;
        bool fits = length + strlen(name) + 8 < sizeof list;
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", length ? ", " : "",
                                   fits ? name : "...");
        if (!fits) break;
    }
    return cli_fail(err, QUERN_EINPUT, "%s: %s; choose with --member NAME or a pattern, from: %s",
                    place, problem, list);
}

static quern_status choose_member(input_listing *listing, const char *place, const char *member,
                                  quern_error *err)
{
    size_t count = 0, exact = 0;
    for (size_t i = 0; i < listing->count; i++)
        exact += strcmp(listing->entries[i].name, member) == 0;
    for (size_t i = 0; i < listing->count; i++) {
        struct input_entry *entry = &listing->entries[i];
        entry->chosen = exact ? strcmp(entry->name, member) == 0 : is_member(entry->name, member);
        count += entry->chosen;
    }
    if (count == 1 || (count && strpbrk(member, "*?["))) return QUERN_OK;
    char problem[256];
    (void)snprintf(problem, sizeof problem, "%s named '%.200s'",
                   count ? "several files are" : "no file is", member);
    return ask(listing, place, problem, count != 0, err);
}

static bool same_table(const char *a, const char *b)
{
    size_t length = table_length(a);
    return length == table_length(b) && strncmp(a, b, length) == 0;
}

quern_status input_choose(input_listing *listing, const char *place, const char *member,
                          quern_error *err)
{
    if (!listing->count) return cli_fail(err, QUERN_EINPUT, "%s: the directory is empty", place);
    if (member) return choose_member(listing, place, member, err);
    enum rank best = NOT_DATA;
    for (size_t i = 0; i < listing->count; i++) {
        enum rank rank = rank_of(listing->entries[i].name);
        if (rank > best) best = rank;
    }
    if (best == NOT_DATA) return ask(listing, place, "no file looks like data", false, err);
    const struct input_entry *first = NULL;
    bool settled = true;
    for (size_t i = 0; i < listing->count; i++) {
        struct input_entry *entry = &listing->entries[i];
        entry->chosen = rank_of(entry->name) == best;
        if (!entry->chosen) continue;
        const bool is_part = best == PART || (first && strcmp(cli_base_name(first->name),
                                                              cli_base_name(entry->name)) == 0);
        /* Parts belong together unless they lie apart, as in train/ and test/. */
        if (first && !(is_part && same_table(first->name, entry->name))) settled = false;
        if (!first) first = entry;
    }
    return settled ? QUERN_OK : ask(listing, place, "several files could be the data", true, err);
}

quern_status input_choose_all(input_listing *listing, const char *place, quern_error *err)
{
    bool any = false;
    for (size_t i = 0; i < listing->count; i++)
        any |= listing->entries[i].chosen = rank_of(listing->entries[i].name) != NOT_DATA;
    return any ? QUERN_OK : cli_fail(err, QUERN_EINPUT, "%s: no file looks like data", place);
}
