#include "support.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

quern_error err;

static char root[PATH_MAX];

void assert_failure(quern_status got, quern_status expected, const char *words, const char *file,
                    int line)
{
    ck_assert_msg(got == expected, "%s:%d: expected '%s' but got '%s': %s", file, line,
                  quern_status_name(expected), quern_status_name(got),
                  got == QUERN_OK ? "" : err.message);
    ck_assert_msg(err.status == expected && strstr(err.message, words),
                  "%s:%d: the message '%s' should say '%s'", file, line, err.message, words);
}

void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file, "cannot create %s", path);
    ck_assert(size == 0 || fwrite(data, 1, size, file) == size);
    ck_assert(fclose(file) == 0);
}

void write_anew(const char *path, const void *data, size_t size)
{
    (void)remove(path);
    write_file(path, data, size);
}

void *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file, "cannot open %s", path);
    ck_assert(fseek(file, 0, SEEK_END) == 0);
    size_t length = (size_t)ftell(file);
    rewind(file);
    char *bytes = calloc(length + 1, 1);
    ck_assert(bytes && fread(bytes, 1, length, file) == length);
    ck_assert(fclose(file) == 0);
    if (size) *size = length;
    return bytes;
}

int count_files(void)
{
    DIR *directory = opendir(".");
    ck_assert(directory);
    int count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count - 2;
}

static void enter_empty_directory(void)
{
    char name[] = "XXXXXX";
    ck_assert(chdir(root) == 0 && mkdtemp(name) && chdir(name) == 0);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk)
{
    (void)about, (void)type, (void)walk;
    return remove(path);
}

int main(int argc, char **argv)
{
    enum { TIMEOUT_SECONDS = 300 }; /* only for a hang: sanitizers and emulators are slow */
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(root, sizeof root, "%s/quern-test-XXXXXX", temporary ? temporary : "/tmp");
    if (argc < 1 || !mkdtemp(root)) return 99;

    Suite *suite = suite_create(argv[0]);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(tests, enter_empty_directory, NULL);
    test_suite(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
