/* Lists of ids. Whatever is accepted must read back the same once the command has printed it. */
#include "serving/id_file.h"
#include "cli/quote.h"
#include "import/memory.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static quern_status parse(const char *bytes, size_t size, id_file *file)
{
    struct memory_text text = {bytes, size, 61};
    quern_stream stream = stream_of(&text);
    quern_error error;
    quern_status st = id_file_parse(&stream, file, &error);
    if (st != QUERN_OK && st != QUERN_EINPUT) abort();
    return st;
}

static void check_round_trip(const id_file *file, size_t size)
{
    char *printed = malloc(4 * size + 3 * file->count + 3), *end = printed;
    id_file again;
    if (!printed) abort();
    /* A first id with a 0 beside each character is also UTF-16, which blank lines rule out. */
    if (file->count > 0 && memchr(file->ids[0].bytes, 0, file->ids[0].length))
        end = stpcpy(end, "\n\n");
    for (size_t i = 0; i < file->count; i++) {
        end += cli_quote_field(end, file->ids[i].bytes, file->ids[i].length, '\t', true);
        *end++ = '\n';
    }
    if (parse(printed, (size_t)(end - printed), &again) != QUERN_OK || again.count != file->count)
        abort();
    for (size_t i = 0; i < file->count; i++)
        if (again.ids[i].length != file->ids[i].length ||
            memcmp(again.ids[i].bytes, file->ids[i].bytes, file->ids[i].length) != 0)
            abort();
    id_file_release(&again);
    free(printed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    id_file file;
    if (parse((const char *)data, size, &file) == QUERN_OK) check_round_trip(&file, size);
    id_file_release(&file);
    return 0;
}
