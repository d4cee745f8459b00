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

/* The size that a struct states, or 0 if none could have it. */
static size_t stated_size(const void *given)
{
    enum { LARGEST_STRUCT = 4096 };
    size_t size;
    memcpy(&size, given, sizeof size);
    return size < sizeof size || size > LARGEST_STRUCT ? 0 : size;
}

quern_status quern_struct_check(const void *result, quern_error *err)
{
    if (!result || stated_size(result) > 0) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL, "the result has no size: set `size` to sizeof the struct");
}

quern_status quern_struct_load(void *full, size_t full_size, const void *given, quern_error *err)
{
    if (!given) return QUERN_OK;
    const unsigned char *bytes = given;
    const size_t size = stated_size(given);
    if (size == 0)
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
