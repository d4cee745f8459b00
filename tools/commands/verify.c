/* quern verify: checks every byte of .qrn files, and that their contents make sense. */
#include "commands/any_file.h"
#include "commands/commands.h"

struct settings {
    cli_list paths;
};

static const cli_argument operands[] = {
    {"FILE.qrn", CLI_INPUT, CLI_FIELD(struct settings, paths), .help = "files of any kind",
     .many = true},
    {0},
};

static const cli_example examples[] = {
    {"Check a model before serving it", "quern verify model.qrn"},
    {0},
};

static quern_status verify_one(cli_context *cli, const char *path, quern_error *err)
{
    any_file file;
    quern_status status = any_file_open(cli, path, true, &file, err);
    if (status == QUERN_OK) {
        size_t size = 0;
        quern_file_bytes(file.envelope, &size);
        cli_note(cli, "%s: ok (%s, %s)", quern_file_name(file.envelope),
                 quern_kind_name(quern_file_kind(file.envelope)), cli_bytes(size).text);
    }
    any_file_close(&file);
    return status;
}

static void put_verdict(cli_writer *out, const char *path, const char *problem)
{
    cli_put_text(out, path);
    cli_put_bool(out, !problem);
    if (problem)
        cli_put_text(out, problem);
    else
        cli_put_missing(out);
    cli_row_end(out);
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    static const char *const columns[] = {"file", "ok", "error", NULL};
    const cli_list *paths = &((const struct settings *)data)->paths;
    const bool prints_rows = cli->json || cli->csv;
    size_t failures = 0;
    if (prints_rows) cli_table_begin(cli->out, columns);
    for (size_t i = 0; i < paths->count; i++) {
        quern_status status = verify_one(cli, paths->texts[i], err);
        if (status == QUERN_ECANCELLED) return status;
        if (prints_rows) put_verdict(cli->out, paths->texts[i], status ? err->message : NULL);
        if (status != QUERN_OK && paths->count > 1) cli_error("%s", err->message);
        failures += status != QUERN_OK;
    }
    if (prints_rows) cli_table_end(cli->out);
    if (failures == 0) return QUERN_OK;
    if (paths->count == 1) return err->status;
    return cli_fail(err, QUERN_ECORRUPT, "%zu of %zu files failed", failures, paths->count);
}

const cli_command command_verify = {
    .name = "verify",
    .summary = "check every byte of a .qrn file",
    .description = "Other commands check only the parts of a file that they use. This one checks "
                   "all checksums, and then that the contents make sense: indices in range, "
                   "numbers finite, ids findable. It exits with 1 if any file fails.",
    .operands = operands,
    .examples = examples,
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
