#include "base/options.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

void quern_struct_store(void *out, size_t size, const void *full, size_t full_size)
{
    if (size < sizeof size) return;
    memset(out, 0, size);
    memcpy(out, full, quern_min(size, full_size));
    memcpy(out, &size, sizeof size);
}

quern_status quern_struct_load(void *full, size_t full_size, const void *given, quern_error *err)
{
    enum { LARGEST_STRUCT = 4096 };
    if (!given) return QUERN_OK;
    const unsigned char *bytes = given;
    size_t size;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size || size > LARGEST_STRUCT)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "the options were not initialized: call their _init function first");
    for (size_t i = full_size; i < size; i++)
        if (bytes[i] != 0)
            return QUERN_FAIL(err, QUERN_EINVAL,
                              "the options set a field that quern " QUERN_VERSION " does not have");
    memcpy(full, given, quern_min(size, full_size));
    memcpy(full, &full_size, sizeof full_size);
    return QUERN_OK;
}
