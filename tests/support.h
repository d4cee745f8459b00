/* What the Check suites share. support.c supplies main(); each test program defines test_suite().
 */
#ifndef QUERN_TESTS_SUPPORT_H
#define QUERN_TESTS_SUPPORT_H

#include "reseal.h"

#include <quern/core.h>

#include <check.h>

/* Adds the program's tests to `tests`. */
void test_suite(TCase *tests);

/* Each test runs in a process and an empty working directory of its own, so plain file names do. */
extern quern_error err;

#define ASSERT_OK(call)                                                                            \
    do {                                                                                           \
        if ((call) != QUERN_OK) ck_abort_msg("%s: %s", #call, err.message);                        \
    } while (0)

/* `call`, given &err, must fail with `expected` and a message that contains `words`. */
#define ASSERT_FAILS(call, expected, words)                                                        \
    assert_failure(call, expected, words, __FILE__, __LINE__)
void assert_failure(quern_status got, quern_status expected, const char *words, const char *file,
                    int line);

void write_file(const char *path, const void *data, size_t size);

/* The same into a new file. For loops: ext4 waits for the disk when a truncated file is closed. */
void write_anew(const char *path, const void *data, size_t size);

/* The caller frees the result, which is followed by a NUL. */
void *read_file(const char *path, size_t *size);

/* How many entries the working directory has, hidden ones included. */
int count_files(void);

#endif
