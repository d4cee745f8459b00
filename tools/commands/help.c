/* quern help: the commands' descriptions as help, man pages or bash completion. */
#include "cli/describe.h"
#include "commands/commands.h"

struct settings {
    cli_list words;
    bool man;
    bool completion;
    bool list;
};

static const cli_argument operands[] = {
    {"COMMAND", CLI_TEXT, CLI_FIELD(struct settings, words), .help = "the command to describe",
     .optional = true, .many = true},
    {0},
};

static const cli_argument options[] = {
    {"man", CLI_FLAG, CLI_FIELD(struct settings, man), .help = "print a man page"},
    {"completion", CLI_FLAG, CLI_FIELD(struct settings, completion),
     .help = "print a completion script for bash"},
    {"list", CLI_FLAG, CLI_FIELD(struct settings, list),
     .help = "print the commands' names, one a line"},
    {0},
};

static const cli_example examples[] = {
    {"Show a command's options", "quern help cnn train"},
    {"Complete commands and options in this shell", "source <(quern help --completion)"},
    {0},
};

static quern_status describe_command(cli_context *cli, const struct settings *settings,
                                     quern_error *err)
{
    const cli_program *program = cli->parse->program;
    size_t used = 0;
    const cli_command *command =
        cli_find_command(program, settings->words.texts, settings->words.count, &used, err);
    if (!command) return cli_blame_usage(cli, err->status);
    if (used < settings->words.count)
        return cli_usage(cli, err, "unexpected argument '%s'", settings->words.texts[used]);

    cli_context described = {0};
    quern_status status = cli_parse_begin(&described, program, command, err);
    if (status == QUERN_OK) (settings->man ? cli_print_page : cli_print_help)(described.parse);
    cli_parse_end(&described);
    return status;
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    const struct settings *settings = data;
    const cli_program *program = cli->parse->program;
    const cli_list *words = &settings->words;
    if (settings->completion + settings->list + (settings->man || words->count > 0) > 1)
        return cli_usage(cli, err, "--completion and --list each go alone");
    if (settings->completion) return cli_print_completion(program, err);
    if (settings->list) {
        for (size_t i = 0; cli_command_at(program, i); i++)
            printf("%s\n", cli_command_at(program, i)->name);
        return QUERN_OK;
    }
    bool is_family = words->count == 1 && cli_is_family(program, words->texts[0]);
    if (words->count > 0 && !is_family) return describe_command(cli, settings, err);
    if (settings->man)
        cli_print_overview_page(program);
    else
        cli_print_overview(stdout, program, is_family ? words->texts[0] : NULL);
    return QUERN_OK;
}

const cli_command command_help = {
    .name = "help",
    .summary = "describe a command, or list them all",
    .operands = operands,
    .options = options,
    .examples = examples,
    .settings_size = sizeof(struct settings),
    .run = run,
};
