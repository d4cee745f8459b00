/* Any bytes as lines of a user and their items, and as one person's export. */
#include "fuzz/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    quern_import_options options = default_import_options();
    options.skip_bad = size % 2 == 0;
    options.user = "me";
    import_once(data, size, &options);
    options.user = NULL;
    options.layout = size % 3 ? QUERN_LAYOUT_LISTS : QUERN_LAYOUT_SEQUENCES;
    return fuzz_text(data, size, options);
}
