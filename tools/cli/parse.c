/* Sorts the words of a command line into options and operands. Options are never abbreviated, so
 * that a new one cannot break a script. */
#include "cli/parse.h"
#include "cli/flow.h"
#include "cli/suggest.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *const *next;
    const char *const *end;
} word_list;

/* "-" is standard input, and "-7" may be an id. */
static bool looks_like_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0' && !isdigit((unsigned char)word[1]);
}

/* --help wins over any mistake in the rest of the line. */
static bool asks_for_help(word_list words)
{
    for (; words.next < words.end && strcmp(*words.next, "--") != 0; words.next++)
        if (strcmp(*words.next, "--help") == 0) return true;
    return false;
}

static cli_slot *find_option(const struct cli_parse *parse, const char *name, char letter)
{
    for (size_t i = 0; i < parse->slot_count; i++) {
        cli_slot *slot = &parse->slots[i];
        if (slot->is_operand) continue;
        if (name ? strcmp(slot->argument->name, name) == 0 : slot->argument->letter == letter)
            return slot;
    }
    return NULL;
}

static quern_status unknown_option(cli_context *cli, const char *word, const char *name,
                                   quern_error *err)
{
    cli_guess guess = {.typed = name};
    for (size_t i = 0; i < cli->parse->slot_count; i++)
        if (!cli->parse->slots[i].is_operand)
            cli_guess_consider(&guess, cli->parse->slots[i].argument->name);
    return cli_usage(cli, err, "unknown option '%.*s'%s", (int)strcspn(word, "="), word,
                     cli_guess_hint(&guess, "--"));
}

/* `attached` is the value within the option's own word, or NULL. */
static quern_status take_value(cli_context *cli, cli_slot *slot, const char *attached,
                               word_list *words, quern_error *err)
{
    if (!cli_takes_value(slot->argument)) {
        if (attached) return cli_usage(cli, err, "%s takes no value", cli_slot_label(slot).text);
        return cli_slot_assign(cli, slot, NULL, err);
    }
    if (attached) return cli_slot_assign(cli, slot, attached, err);
    /* In "-o --quiet" the value was forgotten. */
    if (words->next == words->end || strncmp(*words->next, "--", 2) == 0)
        return cli_usage(cli, err, "%s needs a value: %s", cli_slot_label(slot).text,
                         cli_placeholder(slot->argument).text);
    return cli_slot_assign(cli, slot, *words->next++, err);
}

static quern_status take_option(cli_context *cli, const char *word, word_list *words,
                                quern_error *err)
{
    bool is_long = word[1] == '-';
    const char *start = word + (is_long ? 2 : 1);
    size_t length = strcspn(start, "=");
    const cli_label name = cli_format("%.*s", (int)length, start);

    cli_slot *slot = find_option(cli->parse, name.text, 0);
    if (is_long && slot)
        return take_value(cli, slot, start[length] ? start + length + 1 : NULL, words, err);
    /* "-output" is a long option that lost a dash, not -o with the value "utput". */
    if (is_long || (slot && length > 1)) return unknown_option(cli, word, name.text, err);

    slot = find_option(cli->parse, NULL, *start);
    if (!slot || (start[1] && !cli_takes_value(slot->argument)))
        return unknown_option(cli, word, name.text, err);
    return take_value(cli, slot, start[1] ? start + 1 + (start[1] == '=') : NULL, words, err);
}

static quern_status take_operand(cli_context *cli, const char *word, quern_error *err)
{
    for (cli_slot *slot = cli->parse->slots; slot->is_operand; slot++)
        if (slot->argument->many || slot->given.count == 0)
            return cli_slot_assign(cli, slot, word, err);
    return cli_usage(cli, err, "unexpected argument '%s'", word);
}

static quern_status check_complete(cli_context *cli, quern_error *err)
{
    size_t standard_inputs = 0;
    for (size_t i = 0; i < cli->parse->slot_count; i++) {
        const cli_slot *slot = &cli->parse->slots[i];
        const cli_argument *argument = slot->argument;
        if (slot->given.count == 0 && slot->is_operand && !argument->optional)
            return cli_usage(cli, err, "missing %s: %s", argument->name, argument->help);
        if (slot->given.count == 0 && argument->required)
            return cli_usage(cli, err, "missing %s %s: %s", cli_slot_label(slot).text,
                             cli_placeholder(argument).text, argument->help);
        if (slot->given.count > 0 && argument->needs && !cli_given(cli, argument->needs))
            return cli_usage(cli, err, "--%s needs --%s", argument->name, argument->needs);
        for (size_t j = 0; argument->type == CLI_INPUT && j < slot->given.count; j++)
            standard_inputs += strcmp(slot->given.texts[j], "-") == 0;
    }
    if (cli->json && cli->csv) return cli_usage(cli, err, "give --json or --csv, not both");
    if (standard_inputs > 1)
        return cli_usage(cli, err, "'-' is given twice, but standard input can be read only once");
    return QUERN_OK;
}

quern_status cli_parse_words(cli_context *cli, const char *const *words, size_t count,
                             quern_error *err)
{
    word_list rest = {words, words + count};
    bool options_ended = false;
    cli->parse->help = asks_for_help(rest);
    while (rest.next < rest.end && !cli->parse->help) {
        const char *word = *rest.next++;
        if (options_ended || !looks_like_option(word))
            CLI_CHECK(take_operand(cli, word, err));
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            CLI_CHECK(take_option(cli, word, &rest, err));
    }
    cli->seed_given = cli_given(cli, "seed");
    return cli->parse->help ? QUERN_OK : check_complete(cli, err);
}
