/* How every command opens DATA and PAIRS: text or .qrn, told apart by content. What was detected
 * and counted goes to standard error as notes.
 *
 *     struct settings { const char *data; input_options input; ... };
 *     static const cli_group_use groups[] = {
 *         {&input_text_group, offsetof(struct settings, input)},
 *         {&input_ratings_group, offsetof(struct settings, input)},
 *         {0}};
 */
#ifndef INPUT_DATA_H
#define INPUT_DATA_H

#include "cli/cli.h"

#include <quern/import.h>

typedef struct {
    quern_import_options import;
    quern_builder_options builder;
    const char *member, *since, *until;
    bool is_private; /* set by the program, so that the flags of the groups are not meant for it */
    bool for_lists;  /* set by the program: ratings that are all the same count as events */
} input_options;

/* --columns, --separator, --header, --member, --skip-bad and the like. It sets all the defaults of
 * an input_options, and is enough for PAIRS and for --exclude. */
extern const cli_group input_text_group;

/* --implicit, --weights, --duplicates, --since, --until, the minimum counts, --memory and
 * --spill-dir. Use it after input_text_group, on the same input_options. */
extern const cli_group input_ratings_group;

typedef enum {
    INPUT_MAIN,  /* the DATA operand: every option applies */
    INPUT_OTHER, /* such as --valid: spelled like DATA, but not filtered by time or by count */
    INPUT_SEEN,  /* such as --exclude: only which pairs occur matters; values are not read */
    /* DATA with every event and its time. The minimum counts still count pairs. The caller is to
     * merge the repeats, as the request's `duplicates` says. */
    INPUT_EVENTS,
} input_role;

/* What the parts of an input turned out to be, as bits. Most options need one of them. */
enum {
    INPUT_TEXT = 1,        /* or Parquet */
    INPUT_TEXT_VALUES = 2, /* text of which more than the pairs is read */
    INPUT_SEPARATED = 4,   /* text with a separator */
    INPUT_TABLE = 8,       /* text that may have a header and quotes */
    INPUT_MEMBERS = 16,    /* an archive or a directory */
    INPUT_LAID_OUT = 32,   /* text that is not Parquet */
};

typedef struct {
    const char *path; /* NULL if this input was not given */
    input_role role;
    quern_ratings **out;
    unsigned traits;             /* set by opening */
    quern_duplicates duplicates; /* likewise: the policy that was asked for or is due; not AUTO */
    bool wants_times;            /* for INPUT_SEEN: keep the times too, where they can be read */
} input_request;

/* Opens all the ratings that a command takes: maps a .qrn file, or converts text in memory. An
 * option that applies to none of them is wrong usage. Close each *out after a failure too. */
quern_status input_ratings_open(cli_context *cli, const input_options *options,
                                input_request *requests, size_t count, quern_error *err);

/* Reads the value of an option such as --since. A NULL `text` leaves *time as it is. */
quern_status input_parse_time(cli_context *cli, const char *option, const char *text, int64_t *time,
                              quern_error *err);

/* Refuses an option that was given, but means nothing to inputs with these traits. */
quern_status input_refuse_idle_options(cli_context *cli, unsigned traits, quern_error *err);

/* Stores the names of all such options, given or not. */
enum { INPUT_MOST_IDLE = 12 };
void input_list_idle_options(unsigned traits, const char **names);

/* What a conversion counted. Only the counts of `read` are set. */
typedef struct {
    quern_import_info read;
    quern_builder_report built;
} input_report;

/* Converts all of `paths` (files, directories of parts, "-") into the file `output`. An option that
 * applies to none of them is wrong usage. The caller closes *out. */
quern_status input_convert(cli_context *cli, const input_options *options, const char *const *paths,
                           size_t count, const char *output, quern_ratings **out,
                           input_report *report, quern_error *err);

/* Every user and item of a file in its own order, with repeats, in constant memory. */
typedef struct input_pairs input_pairs;

/* `cli`, `options` and `path` must outlive *out. */
quern_status input_pairs_open(cli_context *cli, const input_options *options, const char *path,
                              input_pairs **out, quern_error *err);

/* Some thousands of pairs, which last until the next call. rows->count is 0 only at the end. Use
 * only `users` and `items`. */
quern_status input_pairs_next(input_pairs *pairs, quern_builder_rows *rows, quern_error *err);

/* Accepts NULL. */
void input_pairs_close(input_pairs *pairs);

#endif
