/* Walks paths, directories and archives, and turns away formats that another program must read. */
#include "input/walk.h"

#include "cli/cli.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static quern_status refuse_spreadsheet(const char *name, quern_error *err)
{
    return cli_fail(err, QUERN_EINPUT,
                    "%s: is a spreadsheet (xlsx, xls or ods); save it as CSV, or pipe it in: "
                    "xlsx2csv '%s' | quern convert - -o DATA.qrn",
                    name, name);
}

static bool begins(quern_id start, const char *magic)
{
    return start.length >= strlen(magic) && memcmp(start.bytes, magic, strlen(magic)) == 0;
}

static quern_status recognize(input_walk *walk, quern_error *err)
{
    input_source *source = walk->source;
    quern_id start;
    CLI_CHECK(input_source_peek(source, &start, err));
    const char *name = input_source_stream(source)->name;
    /* An id may start with PAR1 too, but then no control character follows. */
    walk->is_parquet = begins(start, "PAR1") &&
                       (input_has_suffix(name, ".parquet") || start.length == 4 ||
                        ((unsigned char)start.bytes[4] < ' ' && !strchr("\t\r\n", start.bytes[4])));
    return begins(start, "\xd0\xcf\x11\xe0") ? refuse_spreadsheet(name, err) : QUERN_OK;
}

/* The first chosen entry from `from` on, or the count. */
static size_t next_chosen(const input_listing *listing, size_t from)
{
    while (from < listing->count && !listing->entries[from].chosen)
        from++;
    return from;
}

static quern_status choose(const input_walk *walk, input_listing *listing, const char *place,
                           const char *member, quern_error *err)
{
    return walk->takes_all ? input_choose_all(listing, place, err)
                           : input_choose(listing, place, member, err);
}

/* ---- Directories ---- */

static bool is_directory(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int compare_entries(const void *a, const void *b)
{
    return strverscmp(((const struct input_entry *)a)->name, ((const struct input_entry *)b)->name);
}

/* Of the directories within, only partitions such as day=1 belong to the data. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded, which also ends a loop of links */
static quern_status add_files(input_listing *listing, const char *path, int depth, quern_error *err)
{
    enum { DEEPEST = 16 };
    struct dirent **entries;
    errno = ELOOP;
    const int count = depth <= DEEPEST ? scandir(path, &entries, NULL, NULL) : -1;
    if (count < 0) return cli_fail(err, QUERN_EIO, "%s: cannot list: %s", path, strerror(errno));
    quern_status st = QUERN_OK;
    for (int i = 0; i < count; free(entries[i++])) {
        const char *name = entries[i]->d_name;
        char *inner;
        if (st != QUERN_OK || *name == '.') continue;
        if (asprintf(&inner, "%s%s%s", path, input_has_suffix(path, "/") ? "" : "/", name) < 0) {
            st = cli_out_of_memory(err);
            continue;
        }
        if (!is_directory(inner))
            st = input_listing_add(listing, inner, err);
        else if (strchr(name, '='))
            st = add_files(listing, inner, depth + 1, err);
        free(inner);
    }
    free((void *)entries);
    return st;
}

static quern_status list_directory(input_walk *walk, const char *path, quern_error *err)
{
    input_listing *listing = &walk->directory;
    CLI_CHECK(add_files(listing, path, 0, err));
    if (listing->count)
        qsort(listing->entries, listing->count, sizeof *listing->entries, compare_entries);
    return choose(walk, listing, path, walk->member, err);
}

/* Sets walk->path, to NULL at the end. */
static quern_status next_path(input_walk *walk, quern_error *err)
{
    for (;;) {
        while (walk->next_in_directory < walk->directory.count) {
            const struct input_entry *entry = &walk->directory.entries[walk->next_in_directory++];
            walk->path = entry->name;
            if (entry->chosen) return QUERN_OK;
        }
        input_listing_clear(&walk->directory);
        walk->next_in_directory = 0;
        walk->path = walk->next_path < walk->count ? walk->paths[walk->next_path++] : NULL;
        if (!walk->path || !is_directory(walk->path)) return QUERN_OK;
        CLI_CHECK(list_directory(walk, walk->path, err));
    }
}

/* ---- Archives ---- */

/* Leaves the source at its first file. */
static quern_status list_archive(input_walk *walk, quern_error *err)
{
    const char *name = cli_input_name(walk->path);
    CLI_CHECK(input_source_keep(walk->source, walk->spill_directory, err));
    for (bool found = true; found;) {
        const char *member = input_source_member(walk->source);
        if (strncmp(member, "xl/workbook.", 12) == 0 ||
            strcmp(member, "META-INF/manifest.xml") == 0)
            return refuse_spreadsheet(name, err);
        CLI_CHECK(input_listing_add(&walk->archive, member, err));
        CLI_CHECK(input_source_next(walk->source, &found, err));
    }
    /* In a directory, --member has chosen the archive itself. */
    const char *member = walk->directory.count ? NULL : walk->member;
    CLI_CHECK(choose(walk, &walk->archive, name, member, err));
    return input_source_rewind(walk->source, err);
}

/* Moves to the next chosen member. The listing has read the archive to its end, so that what lies
 * beyond the last of them has been checked. */
static quern_status next_member(input_walk *walk, bool *found, quern_error *err)
{
    const input_listing *listing = &walk->archive;
    size_t wanted = next_chosen(listing, walk->next_in_archive);
    *found = wanted < listing->count;
    for (; *found && walk->next_in_archive <= wanted; walk->next_in_archive++) {
        if (!walk->next_in_archive) continue;
        CLI_CHECK(input_source_next(walk->source, found, err));
        if (!*found) return cli_fail(err, QUERN_EIO, "%s: changed while it was read", walk->path);
    }
    return QUERN_OK;
}

static void close_source(input_walk *walk)
{
    input_source_close(walk->source);
    walk->source = NULL;
    input_listing_clear(&walk->archive);
    walk->next_in_archive = 0;
}

quern_status input_walk_next(input_walk *walk, quern_error *err)
{
    bool found;
    CLI_CHECK(next_member(walk, &found, err));
    if (!found) {
        close_source(walk);
        CLI_CHECK(next_path(walk, err));
        if (!walk->path) return QUERN_OK;
        quern_status st = input_source_open(walk->path, &walk->source, err);
        if (st == QUERN_EINPUT && input_has_suffix(walk->path, ".xlsx"))
            return refuse_spreadsheet(walk->path, err); /* rather than ask for libarchive */
        CLI_CHECK(st);
        if (input_source_member(walk->source)) CLI_CHECK(list_archive(walk, err));
        CLI_CHECK(next_member(walk, &found, err));
    }
    return recognize(walk, err);
}

const char *input_walk_inner_path(const input_walk *walk)
{
    const char *member = input_source_member(walk->source);
    if (member) return member;
    return walk->directory.count ? walk->path + strlen(walk->paths[walk->next_path - 1]) : "";
}

bool input_walk_has_more(const input_walk *walk)
{
    return walk->next_path < walk->count ||
           next_chosen(&walk->directory, walk->next_in_directory) < walk->directory.count ||
           next_chosen(&walk->archive, walk->next_in_archive) < walk->archive.count;
}

void input_walk_clear(input_walk *walk)
{
    close_source(walk);
    input_listing_clear(&walk->directory);
}
