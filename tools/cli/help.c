/* --help. */
#include "cli/describe.h"
#include "cli/report.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

enum { WIDTH = 80, OPTION_COLUMN = 26, COMMAND_COLUMN = 18 };

CLI_PRINTF(2, 3) static void extend(cli_term *term, const char *format, ...)
{
    size_t length = strlen(term->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(term->text + length, sizeof term->text - length, format, arguments);
    va_end(arguments);
}

cli_term cli_slot_term(const cli_slot *slot)
{
    cli_term term = {""};
    const cli_argument *argument = slot->argument;
    if (slot->is_operand) {
        extend(&term, "%s%s", argument->name, argument->many ? "..." : "");
        return term;
    }
    if (argument->letter) extend(&term, "-%c, ", argument->letter);
    extend(&term, "--%s", argument->name);
    if (cli_takes_value(argument)) extend(&term, " %s", cli_placeholder(argument).text);
    return term;
}

cli_term cli_synopsis(const struct cli_parse *parse)
{
    cli_term line = {""};
    extend(&line, "quern %s", parse->command->name);
    for (size_t i = 0; i < parse->slot_count; i++) {
        const cli_slot *slot = &parse->slots[i];
        if (slot->is_operand)
            extend(&line, slot->argument->optional ? " [%s]" : " %s", cli_slot_term(slot).text);
        else if (slot->argument->required)
            extend(&line, " %s %s", cli_slot_label(slot).text,
                   cli_placeholder(slot->argument).text);
    }
    extend(&line, " [OPTION...]");
    return line;
}

static const char *title_of(const cli_slot *slot)
{
    if (slot->is_operand) return "Arguments";
    return slot->title ? slot->title : "Options";
}

const char *cli_slot_heading(const struct cli_parse *parse, size_t index)
{
    const char *title = title_of(&parse->slots[index]);
    return index > 0 && strcmp(title, title_of(&parse->slots[index - 1])) == 0 ? NULL : title;
}

cli_term cli_page_name(const cli_command *command)
{
    cli_term name = {""};
    extend(&name, "quern-%s", command->name);
    for (char *space = name.text; (space = strchr(space, ' '));)
        *space = '-';
    return name;
}

/* The cursor is at column `indent`, where further lines also start. */
static void print_wrapped(FILE *to, const char *text, int indent)
{
    int column = indent;
    for (text += strspn(text, " \n"); *text;) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(to, "\n%*s", indent, "") - 1;
        column += fprintf(to, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        bool ends_paragraph = text[strspn(text, " ")] == '\n';
        text += strspn(text, " \n");
        if (ends_paragraph && *text) column = fprintf(to, "\n\n%*s", indent, "") - 2;
    }
    (void)fputc('\n', to);
}

static void print_entry(FILE *to, const char *term, const char *meaning, int column)
{
    int used = fprintf(to, "  %s", term);
    if (used + 2 > column) used = fprintf(to, "\n") - 1;
    (void)fprintf(to, "%*s", column - used, "");
    print_wrapped(to, meaning, column);
}

static void print_examples(FILE *to, const cli_example *examples)
{
    (void)fprintf(to, "\nExamples:\n");
    for (const cli_example *example = examples; example && example->line; example++)
        (void)fprintf(to, "  # %s\n  %s\n", example->purpose, example->line);
}

void cli_print_help(const struct cli_parse *parse)
{
    const cli_command *command = parse->command;
    printf("Usage: %s\n\n%c%s.\n", cli_synopsis(parse).text,
           toupper((unsigned char)command->summary[0]), command->summary + 1);
    if (command->description) {
        printf("\n");
        print_wrapped(stdout, command->description, 0);
    }
    for (size_t i = 0; i < parse->slot_count; i++) {
        const char *heading = cli_slot_heading(parse, i);
        if (heading) printf("\n%s:\n", heading);
        print_entry(stdout, cli_slot_term(&parse->slots[i]).text, parse->slots[i].argument->help,
                    OPTION_COLUMN);
    }
    print_examples(stdout, command->examples);
}

static void print_section(FILE *to, const cli_section *section, const char *family)
{
    bool has_title = false;
    for (const cli_command *const *command = section->commands; *command; command++) {
        if (family && !cli_name_in_family(*command, family)) continue;
        if (!has_title) (void)fprintf(to, "\n%s:\n", section->title);
        has_title = true;
        print_entry(to, (*command)->name, (*command)->summary, COMMAND_COLUMN);
    }
}

void cli_print_overview(FILE *to, const cli_program *program, const char *family)
{
    cli_term start = {"quern"};
    if (family) extend(&start, " %s", family);
    (void)fprintf(to, "Usage: %s COMMAND [ARGUMENT...]\n", start.text);
    if (!family) {
        (void)fprintf(to, "       quern --version\n\n");
        print_wrapped(to, program->description, 0);
    }
    for (const cli_section *section = program->sections; section->title; section++)
        print_section(to, section, family);
    if (!family) print_examples(to, program->examples);
    (void)fprintf(to, "\n'%s COMMAND --help' describes a command and its options.\n", start.text);
}
