/* The public .npy reader. */
#include "import/memory.h"

#include <quern/npy.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { BLOCK = 7 };
    struct memory_text input = {(const char *)data, size, 61};
    quern_npy *npy;

    if (quern_npy_open(&(quern_stream){"fuzz", read_memory, &input}, &npy, NULL) != QUERN_OK)
        return 0;
    for (uint64_t left = quern_npy_describe(npy)->count; left > 0;) {
        double values[BLOCK];
        size_t count = left < BLOCK ? left : BLOCK;
        if (quern_npy_read(npy, values, count, NULL) != QUERN_OK) break;
        left -= count;
    }
    quern_npy_close(npy);
    return 0;
}
