/* Loading an optional library, which then stays until the command ends. */
#include "input/optional.h"

#include "cli/cli.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

static bool find_functions(const input_library *library, void *handle)
{
    char *pointers = library->functions;
    for (const char *name = library->names; *name; name += strlen(name) + 1) {
        void *function = dlsym(handle, name);
        if (!function) return false;
        pointers = mempcpy(pointers, (const void *)&function, sizeof function);
    }
    return true;
}

quern_status input_load(input_library *library, const char *name, const char *format,
                        quern_error *err)
{
    if (library->loaded) return QUERN_OK;
    const char *file = access(library->path, F_OK) == 0 ? library->path : library->soname;
    void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    library->loaded = handle && find_functions(library, handle);
    if (library->loaded) return QUERN_OK;
    return cli_fail(err, QUERN_EIO,
                    "%s: reading %s needs %s, which cannot be loaded (%s); install %s", name,
                    format, library->soname, dlerror(), library->remedy);
}
