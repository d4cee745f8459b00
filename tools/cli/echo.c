#include "cli/echo.h"

#include "cli/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put_quoted(FILE *line, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "+,-./:=@_";
    if (*word != '\0' && word[strspn(word, plain)] == '\0') {
        (void)fprintf(line, " %s", word);
        return;
    }
    (void)fputs(" '", line);
    for (; *word != '\0'; word++)
        (void)(*word == '\'' ? fputs("'\\''", line) : fputc(*word, line));
    (void)fputc('\'', line);
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

char *cli_echo(const cli_context *cli, const char *command, const char *const *omitted,
               const char *tail)
{
    char *text = NULL;
    size_t size;
    FILE *line = open_memstream(&text, &size);
    if (!line) return NULL;
    (void)fprintf(line, "quern %s", command);
    for (size_t i = 0; i < cli->parse->slot_count; i++) {
        const cli_slot *slot = &cli->parse->slots[i];
        for (size_t j = 0; j < slot->given.count && !is_among(slot->argument->name, omitted); j++) {
            if (!slot->is_operand) (void)fprintf(line, " --%s", slot->argument->name);
            if (cli_takes_value(slot->argument)) put_quoted(line, slot->given.texts[j]);
        }
    }
    const bool failed = fputs(tail, line) < 0 || ferror(line);
    if (fclose(line) == 0 && !failed) return text;
    free(text);
    return NULL;
}
