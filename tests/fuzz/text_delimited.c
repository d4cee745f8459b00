/* Any bytes as ratings text, with the layout, the dialect and the columns left to detection. */
#include "fuzz/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    quern_import_options options = default_import_options();
    options.quoting = (quern_quoting)(size % 3);
    return fuzz_text(data, size, options);
}
