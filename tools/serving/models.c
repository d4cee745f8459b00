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
