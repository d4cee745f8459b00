/* The words of a command line, one a line. They are parsed, and no command is run. */
#include "cli/parse.h"

/* For its table of commands. */
#define main command_main
int main(int argc, char **argv);
#include "main.c" // NOLINT(bugprone-suspicious-include)

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { MOST_WORDS = 64 };
    const cli_program program = {.sections = sections};
    const char *words[MOST_WORDS];
    size_t count = 0, used;
    quern_error error;
    char *text = strndup((const char *)data, size);
    if (!text) abort();
    for (char *rest = text; rest && count < MOST_WORDS;)
        words[count++] = strsep(&rest, "\n");

    const cli_command *command = cli_find_command(&program, words, count, &used, &error);
    if (command) {
        cli_context cli = {0};
        if (cli_parse_begin(&cli, &program, command, &error) != QUERN_OK) abort();
        quern_status st = cli_parse_words(&cli, words + used, count - used, &error);
        if (st != QUERN_OK && !cli.parse->misused) abort();
        cli_parse_end(&cli);
    }
    free(text);
    return 0;
}
