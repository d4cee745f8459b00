/* The options of the text reader that have a syntax of their own. The first five lines are the
 * columns, the weights, the separator, the missing value and a time; the rest is the text. */
#include "fuzz/text.h"

static const char *take_option(char **rest)
{
    const char *line = strsep(rest, "\n");
    return line && *line ? line : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    quern_import_options options = default_import_options();
    char *copy = strndup((const char *)data, size), *rest = copy;
    if (!copy) abort();
    options.columns = take_option(&rest);
    options.weights = take_option(&rest);
    options.separator = take_option(&rest);
    options.missing = take_option(&rest);
    const char *since = take_option(&rest);
    int64_t time;
    if (since && quern_parse_time(since, strlen(since), &time, NULL) == QUERN_OK)
        options.since = time;

    /* An empty text shows whether the options are usable. */
    struct memory_text nothing = {"", 0, 0};
    quern_stream stream = stream_of(&nothing);
    quern_import *trial;
    quern_status st = quern_import_open(&stream, &options, &trial, NULL);
    quern_import_close(trial);
    if (st != QUERN_OK && st != QUERN_EINVAL) abort();
    if (st == QUERN_OK && rest) import_once((const uint8_t *)rest, strlen(rest), &options);
    free(copy);
    return 0;
}
