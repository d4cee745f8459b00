/* Gathers a command's operands, options, groups and shared options into one list of slots. */
#include "cli/parse.h"
#include "cli/report.h"

#include <stdlib.h>
#include <string.h>

static const char shared_title[] = "General";

static const struct {
    unsigned needs;
    cli_argument option;
} shared_options[] = {
    {0,
     {"threads", CLI_INTEGER, CLI_FIELD(cli_context, threads), "N",
      "use at most this many threads (default, or 0: the CPUs available)", .max = 1024}},
    {CLI_SEED,
     {"seed", CLI_INTEGER, CLI_FIELD(cli_context, seed), "N",
      "start random numbers from this seed (default: a fixed one)"}},
    {CLI_JSON, {"json", CLI_FLAG, CLI_FIELD(cli_context, json), .help = "print results as JSON"}},
    {CLI_CSV,
     {"csv", CLI_FLAG, CLI_FIELD(cli_context, csv),
      .help = "print results for a spreadsheet: CSV with a header, and no formulas"}},
    {0,
     {"quiet", CLI_FLAG, CLI_FIELD(cli_context, quiet), .help = "print no progress or notes",
      .letter = 'q'}},
};
enum { SHARED_OPTIONS = sizeof shared_options / sizeof *shared_options };

static const cli_argument help_option = {"help", CLI_FLAG, CLI_FIELD(struct cli_parse, help),
                                         .help = "show this help", .letter = 'h'};

/* Only counts, while there are no slots to fill. */
static void add_slot(struct cli_parse *parse, const cli_argument *argument, void *base,
                     cli_slot slot)
{
    slot.argument = argument;
    slot.lock = -1;
    slot.field = (char *)base + argument->offset;
    if (parse->slots) parse->slots[parse->slot_count] = slot;
    parse->slot_count++;
}

static void add_slots(struct cli_parse *parse, const cli_argument *list, void *base, cli_slot slot)
{
    for (; list && list->name; list++)
        add_slot(parse, list, base, slot);
}

static void list_slots(cli_context *cli)
{
    struct cli_parse *parse = cli->parse;
    const cli_command *command = parse->command;
    const cli_slot general = {.title = shared_title};
    parse->slot_count = 0;
    add_slots(parse, command->operands, parse->settings, (cli_slot){.is_operand = true});
    add_slots(parse, command->options, parse->settings, (cli_slot){0});
    for (const cli_group_use *use = command->groups; use && use->group; use++)
        add_slots(parse, use->group->options, (char *)parse->settings + use->offset,
                  (cli_slot){.title = use->group->title});
    for (size_t i = 0; i < SHARED_OPTIONS; i++)
        if ((shared_options[i].needs & ~command->shared) == 0)
            add_slot(parse, &shared_options[i].option, cli, general);
    add_slot(parse, &help_option, parse, general);
}

quern_status cli_parse_begin(cli_context *cli, const cli_program *program,
                             const cli_command *command, quern_error *err)
{
    struct cli_parse *parse = cli->parse = calloc(1, sizeof *parse);
    if (!parse) return cli_out_of_memory(err);
    parse->program = program;
    parse->command = command;
    parse->settings = calloc(1, command->settings_size + 1);
    if (!parse->settings) return cli_out_of_memory(err);

    /* These come first, as they may fill in lists of options. */
    for (const cli_group_use *use = command->groups; use && use->group; use++)
        if (use->group->init) use->group->init((char *)parse->settings + use->offset);
    if (command->init) command->init(parse->settings);

    list_slots(cli);
    parse->slots = calloc(parse->slot_count, sizeof *parse->slots);
    if (!parse->slots) return cli_out_of_memory(err);
    list_slots(cli);
    return QUERN_OK;
}

void cli_parse_end(cli_context *cli)
{
    struct cli_parse *parse = cli->parse;
    if (!parse) return;
    for (size_t i = 0; parse->slots && i < parse->slot_count; i++) {
        cli_list *given = &parse->slots[i].given;
        for (size_t j = 0; j < given->count; j++)
            free((char *)given->texts[j]);
        free(given->texts);
        free(given->numbers);
    }
    free(parse->slots);
    free(parse->settings);
    free(parse);
    cli->parse = NULL;
}

bool cli_given(const cli_context *cli, const char *name)
{
    for (size_t i = 0; i < cli->parse->slot_count; i++) {
        const cli_slot *slot = &cli->parse->slots[i];
        if (strcmp(slot->argument->name, name) == 0) return slot->given.count > 0;
    }
    return false;
}

bool cli_takes_value(const cli_argument *argument)
{
    return argument->type != CLI_FLAG && argument->type != CLI_FLAG_OFF;
}

const char *cli_choice_name(const cli_choice *choices, int value)
{
    for (; choices->name; choices++)
        if (choices->value == value) return choices->name;
    return "?";
}

cli_label cli_slot_label(const cli_slot *slot)
{
    if (slot->argument->letter) return cli_format("-%c", slot->argument->letter);
    return cli_format("%s%s", slot->is_operand ? "" : "--", slot->argument->name);
}

cli_label cli_placeholder(const cli_argument *argument)
{
    if (argument->type != CLI_CHOICE)
        return cli_format("%s", argument->value ? argument->value : "VALUE");
    cli_label label = {""};
    for (const cli_choice *choice = argument->choices; choice->name; choice++)
        label = cli_format("%s%s%s", label.text, *label.text ? "|" : "", choice->name);
    return label;
}
