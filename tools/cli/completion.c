/* A completion script for bash, which needs no other package. */
#include "cli/describe.h"

#include <string.h>

static const char script_top[] =
    "# Bash completion for quern, written by 'quern help --completion'.\n"
    "_quern() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local command=${COMP_WORDS[1]} commands options words\n"
    "    # Bash splits --codec=lz4 into three words.\n"
    "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $current == = ]] && current=\n"
    "    COMPREPLY=()\n";

static const char script_bottom[] =
    "    esac\n"
    "    if ((COMP_CWORD == 1)); then\n"
    "        words=\"$commands --help --version\"\n"
    "    elif [[ -z $words && $current == -* ]]; then\n"
    "        words=$options\n"
    "    elif [[ $command == help ]]; then\n"
    "        words=$commands\n"
    "    fi\n"
    "    if [[ -n $words ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
    "    else\n"
    "        compopt -o default 2>/dev/null\n"
    "    fi\n"
    "    return 0\n"
    "}\n"
    "complete -F _quern quern\n";

/* The first word of the command's name. */
static cli_label first_word(const cli_command *command)
{
    return cli_format("%.*s", (int)strcspn(command->name, " "), command->name);
}

/* The commands of a family are listed together. */
static bool starts_new_word(const cli_program *program, size_t index)
{
    return index == 0 || strcmp(first_word(cli_command_at(program, index)).text,
                                first_word(cli_command_at(program, index - 1)).text) != 0;
}

static void print_family(const cli_program *program, const char *family)
{
    const cli_command *command = NULL;
    printf("    if [[ $command == %s ]] && ((COMP_CWORD == 2)); then\n        words='", family);
    for (size_t i = 0; (command = cli_command_at(program, i)); i++)
        if (cli_name_in_family(command, family)) printf(" %s", cli_name_in_family(command, family));
    printf("'\n    elif [[ $command == %s ]]; then\n", family);
    printf("        command+=\" ${COMP_WORDS[2]}\"\n    fi\n");
}

static void print_commands(const cli_program *program)
{
    const cli_command *command = NULL;
    printf("    commands='");
    for (size_t i = 0; (command = cli_command_at(program, i)); i++)
        if (starts_new_word(program, i)) printf(" %s", first_word(command).text);
    printf("'\n");
    for (size_t i = 0; (command = cli_command_at(program, i)); i++)
        if (starts_new_word(program, i) && strchr(command->name, ' '))
            print_family(program, first_word(command).text);
}

/* Choices are offered, numbers get no offer, and the rest are left to be file names. */
static void print_values(const cli_argument *option)
{
    if (!cli_takes_value(option) || option->type >= CLI_TEXT) return;
    printf("        --%s", option->name);
    if (option->letter) printf(" | -%c", option->letter);
    if (option->type != CLI_CHOICE) {
        printf(") return 0 ;;\n");
        return;
    }
    printf(") words='");
    for (const cli_choice *choice = option->choices; choice->name; choice++)
        printf(" %s", choice->name);
    printf("' ;;\n");
}

static void print_options(const struct cli_parse *parse)
{
    printf("    '%s')\n        options='", parse->command->name);
    for (size_t i = 0; i < parse->slot_count; i++)
        if (!parse->slots[i].is_operand) printf(" --%s", parse->slots[i].argument->name);
    printf("'\n        case $previous in\n");
    for (size_t i = 0; i < parse->slot_count; i++)
        if (!parse->slots[i].is_operand) print_values(parse->slots[i].argument);
    printf("        esac\n        ;;\n");
}

quern_status cli_print_completion(const cli_program *program, quern_error *err)
{
    const cli_command *command = NULL;
    printf("%s", script_top);
    print_commands(program);
    printf("    case $command in\n");
    for (size_t i = 0; (command = cli_command_at(program, i)); i++) {
        cli_context described = {0};
        quern_status status = cli_parse_begin(&described, program, command, err);
        if (status == QUERN_OK) print_options(described.parse);
        cli_parse_end(&described);
        if (status != QUERN_OK) return status;
    }
    printf("%s", script_bottom);
    return QUERN_OK;
}
