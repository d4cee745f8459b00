/* Checks a run's outputs before any work is done. */
#include "cli/paths.h"

#include "cli/flow.h"
#include "cli/report.h"

#include <quern/output.h>

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool cli_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

const char *cli_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool stat_directory_of(const char *path, struct stat *about)
{
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s.", (int)(cli_base_name(path) - path), path);
    return stat(directory, about) == 0;
}

/* The files need not exist yet. Devices such as /dev/null may be shared. */
static bool same_output(const char *first, const char *second)
{
    struct stat a;
    struct stat b;
    if (stat(first, &a) == 0 && stat(second, &b) == 0)
        return S_ISREG(a.st_mode) && cli_same_file(&a, &b);
    return strcmp(cli_base_name(first), cli_base_name(second)) == 0 &&
           stat_directory_of(first, &a) && stat_directory_of(second, &b) && cli_same_file(&a, &b);
}

const char *cli_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool input_is(const char *path, const struct stat *output)
{
    struct stat input;
    int failed = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input);
    return !failed && S_ISREG(input.st_mode) && cli_same_file(&input, output);
}

static quern_status refuse_overwriting(const char *output, const char *input, quern_error *err)
{
    return cli_fail(err, QUERN_EINVAL,
                    "writing %s would overwrite the input %s; choose another output", output,
                    input);
}

/* The input that is the same file as `output`, or NULL. */
static const char *input_at(const struct cli_parse *parse, const struct stat *output,
                            bool replaceable)
{
    for (size_t i = 0; i < parse->slot_count; i++) {
        const cli_slot *slot = &parse->slots[i];
        if (slot->argument->type != CLI_INPUT || slot->argument->replaceable != replaceable)
            continue;
        for (size_t j = 0; j < slot->given.count; j++)
            if (input_is(slot->given.texts[j], output)) return slot->given.texts[j];
    }
    return NULL;
}

bool cli_output_is_updated(const cli_context *cli, const char *path)
{
    struct stat output;
    return stat(path, &output) == 0 && input_at(cli->parse, &output, true);
}

quern_status cli_check_output(const cli_context *cli, const char *path, quern_error *err)
{
    struct stat output;
    bool exists = stat(path, &output) == 0;
    if (exists && S_ISDIR(output.st_mode))
        return cli_fail(err, QUERN_EIO, "%s is a directory; name a file to write", path);
    /* Opening a pipe only to close it would end its reader. */
    if (exists && !S_ISREG(output.st_mode)) {
        if (access(path, W_OK) == 0) return QUERN_OK;
        return cli_fail(err, QUERN_EIO, "cannot write %s: %s", path, strerror(errno));
    }
    const char *input = exists ? input_at(cli->parse, &output, false) : NULL;
    if (input) return refuse_overwriting(path, input, err);

    quern_output *trial = NULL;
    quern_status status = quern_output_create(path, &trial, err);
    quern_output_free(trial);
    return status;
}

/* What a file with this extension (may be NULL) is taken to hold, or NULL if that is open. */
static const char *format_of(const char *extension)
{
    static const char *const formats[][2] = {{".qrn", "a .qrn file"},
                                             {".npy", "a NumPy array"},
                                             {".csv", "text"},
                                             {".tsv", "text"},
                                             {".txt", "text"},
                                             {".json", "JSON"},
                                             {".jsonl", "JSON"},
                                             {".mtx", "a Matrix Market file"},
                                             {".mat", "a MATLAB file"},
                                             {".config", "a network's config"},
                                             {".parquet", "a Parquet file"},
                                             {".xlsx", "a spreadsheet"},
                                             {".npz", "an archive"},
                                             {".zip", "an archive"},
                                             {".tar", "an archive"},
                                             {".gz", "a compressed file"},
                                             {".bz2", "a compressed file"},
                                             {".xz", "a compressed file"},
                                             {".zst", "a compressed file"}};
    for (size_t i = 0; extension && i < sizeof formats / sizeof *formats; i++)
        if (strcasecmp(extension, formats[i][0]) == 0) return formats[i][1];
    return NULL;
}

void cli_warn_of_directory_name(const char *path)
{
    const char *promised = format_of(strrchr(cli_base_name(path), '.'));
    if (promised) cli_warn("%s is named like %s, but is a directory of files", path, promised);
}

quern_status cli_check_extension(cli_context *cli, const char *path, const char *extension,
                                 quern_error *err)
{
    const char *promised = format_of(strrchr(cli_base_name(path), '.'));
    const char *written = format_of(extension);
    if (!promised || !written || strcmp(promised, written) == 0) return QUERN_OK;
    bool dumps = strcmp(extension, ".qrn") == 0 && strcmp(promised, "text") == 0;
    return cli_usage(cli, err, "%s is named like %s, but would be %s; end its name with %s%s", path,
                     promised, written, extension,
                     dumps ? " ('quern dump' and 'quern export' make text of ratings and models)"
                           : "");
}

const char *cli_output_of(const cli_slot *slot)
{
    return slot->argument->type == CLI_OUTPUT && slot->given.count ? slot->given.texts[0] : NULL;
}

quern_status cli_check_input(const cli_context *cli, const char *path, quern_error *err)
{
    struct stat output;
    for (size_t i = 0; i < cli->parse->slot_count; i++) {
        const char *name = cli_output_of(&cli->parse->slots[i]);
        if (name && stat(name, &output) == 0 && input_is(path, &output))
            return refuse_overwriting(name, path, err);
    }
    /* After `>> INPUT` a command would read its own results, perhaps for ever. */
    if (fstat(STDOUT_FILENO, &output) == 0 && input_is(path, &output))
        return refuse_overwriting("standard output", path, err);
    return QUERN_OK;
}

quern_status cli_check_paths(cli_context *cli, quern_error *err)
{
    const cli_slot *slots = cli->parse->slots;
    struct stat results;
    const char *input =
        fstat(STDOUT_FILENO, &results) == 0 ? input_at(cli->parse, &results, false) : NULL;
    if (input) return cli_check_input(cli, input, err);
    for (size_t i = 0; i < cli->parse->slot_count; i++) {
        const char *path = cli_output_of(&slots[i]);
        if (!path) continue;
        CLI_CHECK(cli_check_output(cli, path, err));
        CLI_CHECK(cli_check_extension(cli, path, strrchr(slots[i].argument->value, '.'), err));
        for (size_t j = 0; j < i; j++)
            if (cli_output_of(&slots[j]) && same_output(cli_output_of(&slots[j]), path))
                return cli_usage(cli, err, "%s and %s name the same file, %s; give each its own",
                                 cli_slot_label(&slots[j]).text, cli_slot_label(&slots[i]).text,
                                 path);
    }
    return QUERN_OK;
}
