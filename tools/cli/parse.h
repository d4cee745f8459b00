/* The framework's own view of a command: all its arguments in one list, and what each was given. */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "cli/program.h"
#include "cli/report.h"

typedef struct {
    const cli_argument *argument;
    const char *title; /* of its group, or NULL */
    void *field;
    bool is_operand;
    cli_list given; /* only the last value, unless the argument takes many */
    bool updated;   /* an output that is also an input */
    int lock;       /* the descriptor that holds an output's lock, or -1 */
} cli_slot;

struct cli_parse {
    const cli_program *program;
    const cli_command *command;
    void *settings;
    cli_slot *slots; /* operands, the command's own options, its groups, the shared options */
    size_t slot_count;
    bool help;    /* --help was given */
    bool misused; /* cli_usage() was called */
};

/* Gives `cli` the command's slots, and settings that hold its defaults. Call cli_parse_end() even
 * after a failure. */
quern_status cli_parse_begin(cli_context *cli, const cli_program *program,
                             const cli_command *command, quern_error *err);
void cli_parse_end(cli_context *cli);

/* Reads the words that follow the command's name into its settings. */
quern_status cli_parse_words(cli_context *cli, const char *const *words, size_t count,
                             quern_error *err);

bool cli_takes_value(const cli_argument *argument);

/* Checks `text`, which is NULL for a flag, and stores its value. */
quern_status cli_slot_assign(cli_context *cli, cli_slot *slot, const char *text, quern_error *err);

/* What messages call it: "--rank" or "DATA". */
cli_label cli_slot_label(const cli_slot *slot);

/* What stands for its value in help: "N" or "none|lz4". */
cli_label cli_placeholder(const cli_argument *argument);

#endif
