/* Saying how much of a file a model does not know. */
#include "serving/models.h"

void report_unknown_rows(const cli_context *cli, const char *path, unknown_rows unknown)
{
    if (unknown.either == 0) return;
    path = cli_input_name(path);
    if (unknown.either == unknown.total)
        cli_warn("%s: no row has both a user and an item that the model knows (%s unknown users, "
                 "%s unknown items); check the order of the columns and the spelling of the ids",
                 path, cli_count(unknown.users).text, cli_count(unknown.items).text);
    else
        cli_note(cli,
                 "%s: %s of %s rows have an unknown user (%s) or item (%s), and got the mean plus "
                 "the bias that is known",
                 path, cli_count(unknown.either).text, cli_count(unknown.total).text,
                 cli_count(unknown.users).text, cli_count(unknown.items).text);
}

quern_status warn_of_no_match(const quern_model *model, quern_side side, const char *path,
                              quern_id sample, const char *advice, quern_error *err)
{
    quern_id known;
    CLI_CHECK(quern_model_id(model, side, 0, &known, err));
    cli_warn("%s has none of the model's ids: it has the %s '%s', and the model '%s'; %s",
             cli_input_name(path), side == QUERN_USERS ? "user" : "item", cli_show_id(sample).text,
             cli_show_id(known).text, advice);
    return QUERN_OK;
}
