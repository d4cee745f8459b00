/* Man pages, in roff. */
#include "cli/describe.h"

#include <ctype.h>

/* Prints `text` as lines of its own; a newline in it starts a paragraph. */
static void print_roff(const char *text)
{
    printf("\\&");
    for (; *text; text++) {
        switch (*text) {
        case '\n': printf("\n.PP\n\\&"); break;
        case '\\': printf("\\e"); break;
        case '-': printf("\\-"); break;
        case '\'': printf("\\(aq"); break;
        default: putchar(*text); break;
        }
    }
    putchar('\n');
}

static void print_heading(const char *title)
{
    printf(".SH \"");
    for (; *title; title++)
        putchar(toupper((unsigned char)*title));
    printf("\"\n");
}

static void print_top(const char *name, const char *summary, const char *synopsis,
                      const char *description)
{
    printf(".TH %s 1 \"\" \"quern %s\" \"quern manual\"\n.nh\n.ad l\n", name, quern_version());
    printf(".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.B\n", name, summary);
    print_roff(synopsis);
    print_heading("Description");
    print_roff(description ? description : summary);
}

static void print_entry(const char *term, const char *meaning)
{
    printf(".TP\n.B\n");
    print_roff(term);
    print_roff(meaning);
}

static void print_bottom(const cli_example *examples)
{
    print_heading("Examples");
    for (const cli_example *example = examples; example && example->line; example++) {
        printf(".TP\n");
        print_roff(example->purpose);
        printf(".B\n");
        print_roff(example->line);
    }
    print_heading("Exit status");
    print_roff("0 if the work was done, 1 if it failed, 2 if the command line was wrong.");
}

void cli_print_page(const struct cli_parse *parse)
{
    const cli_command *command = parse->command;
    print_top(cli_page_name(command).text, command->summary, cli_synopsis(parse).text,
              command->description);
    for (size_t i = 0; i < parse->slot_count; i++) {
        const char *heading = cli_slot_heading(parse, i);
        if (heading) print_heading(heading);
        print_entry(cli_slot_term(&parse->slots[i]).text, parse->slots[i].argument->help);
    }
    print_bottom(command->examples);
    printf(".SH \"SEE ALSO\"\n.BR quern (1)\n");
}

void cli_print_overview_page(const cli_program *program)
{
    print_top("quern", program->summary, "quern COMMAND [ARGUMENT...]", program->description);
    for (const cli_section *section = program->sections; section->title; section++) {
        print_heading(section->title);
        for (const cli_command *const *command = section->commands; *command; command++) {
            printf(".TP\n.BR %s (1)\n", cli_page_name(*command).text);
            print_roff((*command)->summary);
        }
    }
    print_heading("Options");
    print_entry("-h, --help", "list the commands");
    print_entry("-V, --version", "show the release, the file format and the kernels in use");
    print_heading("Environment");
    print_entry("QUERN_KERNELS", "set it to 'portable' to use no CPU-specific code");
    print_bottom(program->examples);
}
