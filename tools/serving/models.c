/* Opening a model, and saying how much of a file it does not know. */
#include "serving/models.h"

#include <string.h>

quern_status model_open(const char *path, quern_model **out, quern_error *err)
{
    if (strcmp(path, "-") != 0) return quern_model_open(path, NULL, out, err);
    quern_open_options options;
    quern_open_options_init(&options, sizeof options);
    options.name = "standard input";
    return quern_model_open("/dev/stdin", &options, out, err);
}

void report_unknown_rows(const cli_context *cli, const char *path, unknown_rows unknown)
{
    if (unknown.either == 0) return;
    if (strcmp(path, "-") == 0) path = "standard input";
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
