/* The program as a whole: its list of commands, and one run of it. */
#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include "cli/command.h"

/* Commands under one heading of the overview. */
typedef struct {
    const char *title;
    const cli_command *const *commands; /* ends with NULL */
} cli_section;

typedef struct {
    const char *summary;
    const char *description;
    const cli_section *sections; /* ends with {0} */
    const cli_example *examples;
    void (*print_version)(void);
} cli_program;

/* Runs the command that `argv` names and returns the exit status. */
int cli_main(const cli_program *program, int argc, char **argv);

/* The commands of all sections in order, then NULL. */
const cli_command *cli_command_at(const cli_program *program, size_t index);

/* Finds the command named by the first one or two of `count` words, and how many it took. If they
 * name none, or only a family such as "cnn", returns NULL and explains in `err`. */
const cli_command *cli_find_command(const cli_program *program, const char *const *words,
                                    size_t count, size_t *used, quern_error *err);

/* Whether `word` is the first of a command's two, as "cnn" is. */
bool cli_is_family(const cli_program *program, const char *word);
/* The second word of a command in `family`, or NULL if it is not in it. */
const char *cli_name_in_family(const cli_command *command, const char *family);

#endif
