/* The three renderings of the commands' descriptions: help, man pages and bash completion. */
#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include "cli/parse.h"

#include <stdio.h>

/* Lists all commands, or those of one family if it is not NULL. */
void cli_print_overview(FILE *to, const cli_program *program, const char *family);

/* The rest print to standard output. */
void cli_print_help(const struct cli_parse *parse);
void cli_print_overview_page(const cli_program *program);
void cli_print_page(const struct cli_parse *parse);
quern_status cli_print_completion(const cli_program *program, quern_error *err);

/* What help and man pages have in common. */

typedef struct {
    char text[256];
} cli_term;

/* The line of usage: "quern train DATA -o MODEL.qrn [OPTION...]". */
cli_term cli_synopsis(const struct cli_parse *parse);
/* "DATA", "--rank K" or "-o, --output MODEL.qrn". */
cli_term cli_slot_term(const cli_slot *slot);
/* The heading that goes before slot `index`, or NULL if it stays under the last one. */
const char *cli_slot_heading(const struct cli_parse *parse, size_t index);

/* "quern-cnn-train". */
cli_term cli_page_name(const cli_command *command);

#endif
