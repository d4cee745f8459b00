/* Any bytes as a table of users by items. */
#include "fuzz/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    quern_import_options options = default_import_options();
    options.layout = QUERN_LAYOUT_WIDE;
    options.missing = "99";
    return fuzz_text(data, size, options);
}
