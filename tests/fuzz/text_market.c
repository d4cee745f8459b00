/* Any bytes as a Matrix Market file. */
#include "fuzz/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    quern_import_options options = default_import_options();
    options.layout = QUERN_LAYOUT_MARKET;
    return fuzz_text(data, size, options);
}
