/* Optional libraries, which are loaded when an input first needs them. Linking them would make
 * every command wait for some fifty shared objects. configure finds their file names.
 *
 *     #define ZLIB_FUNCTIONS(F) F(inflate) F(inflateEnd)
 *     INPUT_OPTIONAL(zlib, ZLIB, "the package zlib1g");
 *
 *     CLI_CHECK(input_load(&zlib_library, name, "gzip", err));
 *     zlib.inflate(...);
 */
#ifndef INPUT_OPTIONAL_H
#define INPUT_OPTIONAL_H

#include "config.h"

#include <quern/core.h>

typedef struct {
    const char *soname;
    const char *path; /* where configure saw it, if the loader may not look there; or "" */
    const char *remedy;
    const char *names; /* of the functions, each followed by a NUL */
    void *functions;   /* their pointers, in that order */
    bool loaded;
} input_library;

// NOLINTBEGIN(bugprone-macro-parentheses): these declare names
#define INPUT_POINTER(function) __typeof__(function) *function;
#define INPUT_NAME(function) #function "\0"

/* Defines `name`, a struct of the functions that NAME_FUNCTIONS lists, and name_library. */
#define INPUT_OPTIONAL(name, NAME, remedy)                                                         \
    static struct {                                                                                \
        NAME##_FUNCTIONS(INPUT_POINTER)                                                            \
    } name;                                                                                        \
    static input_library name##_library = {NAME##_SONAME, NAME##_PATH, remedy,                     \
                                           NAME##_FUNCTIONS(INPUT_NAME), &name}
// NOLINTEND(bugprone-macro-parentheses)

/* Fills in the functions, or says that the file `name` of this `format` needs the library, and what
 * to install. One thread at a time may call it. */
quern_status input_load(input_library *library, const char *name, const char *format,
                        quern_error *err);

#endif
