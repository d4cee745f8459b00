/* What the fuzz targets for ratings text share: import the bytes, and touch all that comes out. */
#ifndef QUERN_TESTS_FUZZ_TEXT_H
#define QUERN_TESTS_FUZZ_TEXT_H

#include "import/memory.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_id(quern_id id)
{
    static char copy[QUERN_ID_MAX_LENGTH];
    if (!id.length || id.length > sizeof copy) abort();
    memcpy(copy, id.bytes, id.length);
}

static void import_once(const uint8_t *data, size_t size, const quern_import_options *options)
{
    struct memory_text text = {(const char *)data, size, 0};
    quern_stream stream = stream_of(&text);
    quern_import *import;
    quern_error error;
    uint64_t count = 0;
    quern_status st = quern_import_open(&stream, options, &import, &error);
    for (quern_builder_rows rows = {.count = 1}; st == QUERN_OK && rows.count;) {
        st = quern_import_next(import, &rows, &error);
        for (size_t i = 0; st == QUERN_OK && i < rows.count; i++, count++) {
            check_id(rows.users[i]);
            check_id(rows.items[i]);
            if (rows.values && !isfinite(rows.values[i])) abort();
        }
    }
    if (st == QUERN_OK ? quern_import_describe(import)->rows != count
                       : (st != QUERN_EINPUT && st != QUERN_ELIMIT) || strchr(error.message, '\n'))
        abort();
    quern_import_close(import);
}

/* The length picks the other options, so that seeds can be ordinary files. */
static inline int fuzz_text(const uint8_t *data, size_t size, quern_import_options options)
{
    options.skip_bad = size % 2 == 0;
    options.pairs = size % 7 == 0;
    if (size % 11 == 0) options.weights = "view=1,buy=5,*=0";
    if (size % 13 == 0) options.columns = "2,1,3";
    if (size % 17 == 0) options.since = 1;
    if (size % 19 == 0) options.header = QUERN_HEADER_YES;
    import_once(data, size, &options);
    return 0;
}

#endif
