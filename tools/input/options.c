/* The options for reading ratings, which several commands share. */
#include "input/data.h"
#include "input/json.h"

#include <string.h>

#define FIELD(member) CLI_FIELD(input_options, member)

static const cli_choice layouts[] = {{"delimited", QUERN_LAYOUT_DELIMITED},
                                     {"netflix", QUERN_LAYOUT_NETFLIX},
                                     {"matrix-market", QUERN_LAYOUT_MARKET},
                                     {"json", QUERN_LAYOUT_JSON},
                                     {"wide", QUERN_LAYOUT_WIDE},
                                     {"lists", QUERN_LAYOUT_LISTS},
                                     {"sequences", QUERN_LAYOUT_SEQUENCES},
                                     {0}};
static const cli_choice headers[] = {{"yes", QUERN_HEADER_YES}, {"no", QUERN_HEADER_NO}, {0}};
static const cli_choice quotes[] = {{"yes", QUERN_QUOTES_YES}, {"no", QUERN_QUOTES_NO}, {0}};
static const cli_choice decimals[] = {
    {"point", QUERN_DECIMAL_POINT}, {"comma", QUERN_DECIMAL_COMMA}, {0}};
static const cli_choice dates[] = {
    {"day-first", QUERN_DATES_DAY_FIRST}, {"month-first", QUERN_DATES_MONTH_FIRST}, {0}};
static const cli_choice duplicates[] = {
    {"last", QUERN_DUPLICATES_LAST},   {"mean", QUERN_DUPLICATES_MEAN},
    {"sum", QUERN_DUPLICATES_SUM},     {"keep", QUERN_DUPLICATES_KEEP},
    {"error", QUERN_DUPLICATES_ERROR}, {0}};

static const cli_argument text_options[] = {
    {"columns", CLI_TEXT, FIELD(import.columns), "USER,ITEM[,VALUE[,TIME]]",
     "the columns, by name or by position from 1; VALUE may be empty (default: detected)"},
    {"user", CLI_TEXT, FIELD(import.user), "NAME",
     "the rows are all this person's; leave USER empty in --columns"},
    {"separator", CLI_TEXT, FIELD(import.separator), "TEXT",
     "what parts the columns; also tab or space (default: detected)"},
    {"header", CLI_CHOICE, FIELD(import.header), .choices = headers,
     .help = "whether a row names the columns (default: detected)"},
    {"quotes", CLI_CHOICE, FIELD(import.quoting), .library_name = "quoting", .choices = quotes,
     .help = "whether double quotes enclose cells (default: where they fit)"},
    {"decimal", CLI_CHOICE, FIELD(import.decimal), .choices = decimals,
     .help = "the decimal mark (default: detected)"},
    {"dates", CLI_CHOICE, FIELD(import.date_order), .library_name = "date_order", .choices = dates,
     .help = "how to read 01/02/2024 (default: detected)"},
    {"missing", CLI_TEXT, FIELD(import.missing), "TEXT",
     "a value that means no rating, besides empty, NA, NaN and null"},
    {"layout", CLI_CHOICE, FIELD(import.layout), .choices = layouts,
     .help = "wide is a row a user and a column an item; lists is a user and their items on each "
             "line; sequences is lists in order of time (default: any other, detected)"},
    {"member", CLI_TEXT, FIELD(member), "NAME",
     "the file to read in an archive or a directory, or a pattern for several"},
    {"skip-bad", CLI_FLAG, FIELD(import.skip_bad), .help = "count bad rows and go on"},
    {0}};

static const cli_argument ratings_options[] = {
    {"implicit", CLI_FLAG, FIELD(import.implicit), .help = "the values are counts, not ratings"},
    {"weights", CLI_TEXT, FIELD(import.weights), "EVENT=X,...",
     "read an event log, as in purchase=5,view=1; * is any other event, and 0 leaves it out"},
    {"since", CLI_TEXT, FIELD(since), "TIME",
     "keep rows from this time on: 2024-01-31, 2024-01-31T12:00Z or epoch seconds"},
    {"until", CLI_TEXT, FIELD(until), "TIME", "keep rows before this time"},
    {"duplicates", CLI_CHOICE, FIELD(builder.duplicates), .choices = duplicates,
     .help = "what becomes of a repeated pair (default: last, or sum for counts)"},
    {"min-user-ratings", CLI_INTEGER, FIELD(builder.min_user_ratings), "N",
     "drop users with fewer ratings"},
    {"min-item-ratings", CLI_INTEGER, FIELD(builder.min_item_ratings), "N",
     "drop items with fewer ratings"},
    {"memory", CLI_SIZE, FIELD(builder.memory), "SIZE",
     "hold this much of the ratings while converting, and spill the rest (default: a quarter of "
     "the machine's)",
     .min = 1},
    {"spill-dir", CLI_DIRECTORY, FIELD(builder.spill_directory), "DIR",
     "where temporary files go (default: $TMPDIR, or /var/tmp)"},
    {0}};

static void init(void *settings)
{
    input_options *options = settings;
    quern_import_options_init(&options->import, sizeof options->import);
    quern_builder_options_init(&options->builder, sizeof options->builder);
    options->import.decode_json = input_json_decode;
}

const cli_group input_text_group = {"Reading text", text_options, init};
const cli_group input_ratings_group = {"Making ratings of it", ratings_options, NULL};

static const struct {
    const char *name;
    unsigned trait;
} needs[INPUT_MOST_IDLE] = {
    {"columns", INPUT_TEXT},        {"separator", INPUT_SEPARATED}, {"header", INPUT_TABLE},
    {"quotes", INPUT_TABLE},        {"decimal", INPUT_TEXT},        {"dates", INPUT_TEXT},
    {"missing", INPUT_TEXT},        {"layout", INPUT_LAID_OUT},     {"skip-bad", INPUT_TEXT},
    {"weights", INPUT_TEXT_VALUES}, {"member", INPUT_MEMBERS},      {"user", INPUT_TEXT}};

static const char *what_is_lacking(unsigned trait, unsigned traits)
{
    if (trait == INPUT_MEMBERS) return "no input is an archive or a directory";
    if (!(traits & INPUT_TEXT)) return "it is for reading text, and no input is text";
    if (trait == INPUT_TEXT_VALUES) return "no values are read from text";
    if (!(traits & INPUT_LAID_OUT)) return "Parquet has no use for it";
    return "the layout of the text has no use for it";
}

quern_status input_refuse_idle_options(cli_context *cli, unsigned traits, quern_error *err)
{
    const bool has_features = cli_given(cli, "item-features") || cli_given(cli, "user-features");
    for (size_t i = 0; i < INPUT_MOST_IDLE; i++) {
        if (has_features && strcmp(needs[i].name, "skip-bad") == 0) continue;
        if (!(traits & needs[i].trait) && cli_given(cli, needs[i].name))
            return cli_idle_option(cli, err, needs[i].name, "%s",
                                   what_is_lacking(needs[i].trait, traits));
    }
    return QUERN_OK;
}

void input_list_idle_options(unsigned traits, const char **names)
{
    for (size_t i = 0; i < INPUT_MOST_IDLE; i++)
        if (!(traits & needs[i].trait)) *names++ = needs[i].name;
}
