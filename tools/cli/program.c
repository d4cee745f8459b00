/* One run of the program: finds the command, runs it, and turns the outcome into an exit status. */
#include "cli/program.h"

#include "cli/cli.h"
#include "cli/describe.h"
#include "cli/parse.h"
#include "cli/paths.h"
#include "cli/suggest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_MISUSED = 2 };

const cli_command *cli_command_at(const cli_program *program, size_t index)
{
    for (const cli_section *section = program->sections; section->title; section++)
        for (const cli_command *const *command = section->commands; *command; command++)
            if (index-- == 0) return *command;
    return NULL;
}

const char *cli_name_in_family(const cli_command *command, const char *family)
{
    size_t length = strlen(family);
    bool is_member = strncmp(command->name, family, length) == 0 && command->name[length] == ' ';
    return is_member ? command->name + length + 1 : NULL;
}

bool cli_is_family(const cli_program *program, const char *word)
{
    const cli_command *command = NULL;
    for (size_t i = 0; (command = cli_command_at(program, i)); i++)
        if (cli_name_in_family(command, word)) return true;
    return false;
}

const cli_command *cli_find_command(const cli_program *program, const char *const *words,
                                    size_t count, size_t *used, quern_error *err)
{
    *used = count > 1 && cli_is_family(program, words[0]) ? 2 : 1;
    const cli_label name =
        cli_format("%s%s%s", words[0], *used == 2 ? " " : "", *used == 2 ? words[1] : "");

    cli_guess guess = {.typed = name.text};
    const cli_command *command = NULL;
    for (size_t i = 0; (command = cli_command_at(program, i)); i++) {
        if (strcmp(command->name, name.text) == 0) return command;
        if (*used == 1 || cli_name_in_family(command, words[0]))
            cli_guess_consider(&guess, command->name);
    }
    if (name.text[0] == '-')
        cli_fail(err, QUERN_EINVAL, "expected a command, not '%s'; options go after it", name.text);
    else
        cli_fail(err, QUERN_EINVAL, "unknown command '%s'%s", name.text,
                 cli_guess_hint(&guess, ""));
    return NULL;
}

/* If one were closed, the next file opened would take its number and receive our messages. The
 * stand-ins are opened the wrong way round, so that using them still fails. */
static void occupy_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC) < 0)
            return;
}

static quern_status output_failed(quern_error *err)
{
    return cli_fail(err, errno == ECANCELED ? QUERN_ECANCELLED : QUERN_EIO,
                    "cannot write to standard output: %s", strerror(errno));
}

static quern_status write_results(void *printed, const void *bytes, size_t length, quern_error *err)
{
    *(bool *)printed = true;
    if (isatty(STDOUT_FILENO)) cli_bar_remove();
    return cli_write(STDOUT_FILENO, bytes, length) ? QUERN_OK : output_failed(err);
}

/* Outputs are replaced last, so a command that stops early has as a rule changed nothing. */
static void tell_what_is_kept(bool printed, quern_error *err)
{
    cli_fail(err, QUERN_ECANCELLED, "interrupted: %sno file was written or changed",
             printed ? "the results are incomplete, and " : "");
}

static quern_status run_parsed(cli_context *cli, quern_error *err)
{
    bool printed = false;
    CLI_CHECK(cli_check_paths(cli, err));
    CLI_CHECK(cli_writer_create(write_results, &printed, &cli->out, err));
    if (cli->json) cli_writer_use_json(cli->out);
    if (cli->csv) cli_writer_use_csv(cli->out);
    if (isatty(STDOUT_FILENO)) cli_writer_use_terminal(cli->out);

    quern_status status = cli_lock_outputs(cli, err);
    if (status == QUERN_OK) status = cli->parse->command->run(cli, cli->parse->settings, err);
    cli_unlock_outputs(cli);
    quern_status flushed = cli_writer_flush(cli->out, status == QUERN_OK ? err : NULL);
    cli_writer_free(cli->out);
    cli->out = NULL;
    cli_bar_remove();
    if (status == QUERN_OK) status = flushed;
    if (status == QUERN_ECANCELLED && !cli->told_what_is_kept) tell_what_is_kept(printed, err);
    return cli_check_mappings(status, err);
}

static int report_misuse(const char *topic, const quern_error *err)
{
    cli_error("%s", err->message);
    (void)fprintf(stderr, "Try 'quern %s%s--help'.\n", topic, *topic ? " " : "");
    return EXIT_MISUSED;
}

/* Help and the version are printed through stdio, whose errors show only here. */
static int conclude(quern_status status, quern_error *err)
{
    if (status == QUERN_OK && (fflush(stdout) != 0 || ferror(stdout))) status = output_failed(err);
    if (status == QUERN_OK) return EXIT_DONE;
    if (status == QUERN_EIO) cli_end_if_pipe_closed();
    cli_error("%s", err->message);
    return EXIT_FAILED;
}

static int run_command(const cli_program *program, const cli_command *command,
                       const char *const *words, size_t count)
{
    cli_context cli = {0};
    quern_error err = {QUERN_OK, "failed"};
    quern_status status = cli_parse_begin(&cli, program, command, &err);
    cli_report_for(cli.parse);
    if (status == QUERN_OK) status = cli_parse_words(&cli, words, count, &err);
    if (status == QUERN_OK && cli.parse->help)
        cli_print_help(cli.parse);
    else if (status == QUERN_OK)
        status = run_parsed(&cli, &err);
    bool misused = status != QUERN_OK && cli.parse && cli.parse->misused;
    const int exit_status = misused ? report_misuse(command->name, &err) : conclude(status, &err);
    cli_report_for(NULL);
    cli_parse_end(&cli);
    return exit_status;
}

static bool is_one_of(const char *word, const char *first, const char *second)
{
    return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

static int dispatch(const cli_program *program, const char *const *words, size_t count)
{
    quern_error err;
    size_t next = count > 0 && cli_is_family(program, words[0]) ? 1 : 0;
    const char *family = next ? words[0] : NULL;
    if (count == next) {
        cli_print_overview(stderr, program, family);
        return EXIT_MISUSED;
    }
    if (is_one_of(words[next], "--help", "-h")) {
        cli_print_overview(stdout, program, family);
        return conclude(QUERN_OK, &err);
    }
    if (is_one_of(words[next], "--version", "-V")) {
        program->print_version();
        return conclude(QUERN_OK, &err);
    }
    size_t used = 0;
    const cli_command *command = cli_find_command(program, words, count, &used, &err);
    if (!command) return report_misuse(next ? words[0] : "", &err);
    return run_command(program, command, words + used, count - used);
}

int cli_main(const cli_program *program, int argc, char **argv)
{
    occupy_standard_streams();
    cli_signals_install();
    cli_mappings_install();
    int status = dispatch(program, (const char *const *)argv + 1, argc > 0 ? (size_t)argc - 1 : 0);
    cli_signals_reraise();
    return status;
}
