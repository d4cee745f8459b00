/* Errors, sizes, options, the machine's limits, workers and safe output. */
#include "support.h"

#include "base/alloc.h"
#include "base/machine.h"
#include "base/options.h"
#include "base/output.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/workers.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

START_TEST(messages_are_one_bounded_line)
{
    char long_text[2000];
    memset(long_text, 'x', sizeof long_text);
    long_text[sizeof long_text - 1] = '\0';
    quern_error_set_errno(&err, ENOENT, "cannot open %s", "a\nb");
    quern_error_prefix(&err, "%.1f: ", 1.5);
    ck_assert_str_eq(err.message, "1.5: cannot open a?b: No such file or directory");
    quern_error_set(&err, QUERN_EINVAL, "%s", long_text);
    quern_error_prefix(&err, "at: ");
    ck_assert(strlen(err.message) == sizeof err.message - 1 &&
              strncmp(err.message, "at: x", 5) == 0);

    const struct quern_quoted escaped = quern_quote("a\t\0\033", 4),
                              cut = quern_quote(long_text, 500);
    ck_assert_str_eq(escaped.text, "a\\t\\x00\\x1b");
    ck_assert_str_eq(cut.text + 98, "xx...");
    for (int status = QUERN_OK; status <= QUERN_ECANCELLED; status++)
        ck_assert_str_ne(quern_status_name((quern_status)status), "unknown status");
}
END_TEST

START_TEST(sizes_that_overflow_are_refused)
{
    const uint64_t big = (uint64_t)1 << 33;
    uint64_t *array = NULL;
    size_t capacity = 0;
    ck_assert(quern_mul(big, 3) == 25769803776U && quern_mul(big, big) == UINT64_MAX);
    ck_assert(quern_add(quern_mul(big, big), 1) == UINT64_MAX);
    ck_assert(quern_round_up(UINT64_MAX - 1, 64) == UINT64_MAX);
    ASSERT_FAILS(QUERN_NEW(array, (uint64_t)1 << 61, &err), QUERN_ENOMEM, "out of memory");
    ASSERT_FAILS(QUERN_NEW_ALIGNED(array, (uint64_t)1 << 61, &err), QUERN_ENOMEM, "out of memory");
    ASSERT_FAILS(QUERN_RESERVE(array, capacity, (uint64_t)1 << 61, &err), QUERN_ENOMEM, "out of");
    ASSERT_FAILS(quern_require_memory((uint64_t)1 << 60, "this", &err), QUERN_ENOMEM,
                 "this needs 1152921504606846976 bytes");
    quern_free(array);
}
END_TEST

START_TEST(structs_of_other_releases_are_understood)
{
    struct {
        size_t size, a;
    } older = {sizeof older, 1};
    struct {
        size_t size, a, b;
    } ours = {sizeof ours, 7, 8};
    struct {
        size_t size, a, b, c;
    } newer = {sizeof newer, 2, 3, 0};
    ASSERT_OK(quern_struct_load(&ours, sizeof ours, &older, &err));
    ck_assert(ours.size == sizeof ours && ours.a == 1 && ours.b == 8);
    ASSERT_OK(quern_struct_load(&ours, sizeof ours, &newer, &err));
    quern_struct_store(&older, sizeof older, &ours, sizeof ours);
    ck_assert(older.size == sizeof older && older.a == 2);
    newer.c = 1;
    ASSERT_FAILS(quern_struct_load(&ours, sizeof ours, &newer, &err), QUERN_EINVAL, "not have");
    older.size = 0;
    ASSERT_FAILS(quern_struct_load(&ours, sizeof ours, &older, &err), QUERN_EINVAL, "_init");
}
END_TEST

START_TEST(random_numbers_are_splitmix64)
{
    struct quern_random random = {1234567};
    ck_assert_uint_eq(quern_random_next(&random), 6457827717110365317U);
    double sum = 0, squares = 0;
    for (int i = 0; i < 40000; i++) {
        const double x = quern_random_normal(&random);
        sum += x / 40000;
        squares += x * x / 40000;
    }
    ck_assert_double_eq_tol(sum, 0, 0.02);
    ck_assert_double_eq_tol(squares, 1, 0.03);
}
END_TEST

/* Makes the directories on the way. */
static void put_text(const char *path, const char *text)
{
    char directory[100] = "";
    for (const char *slash = path; (slash = strchr(slash, '/')) != NULL; slash++) {
        memcpy(directory, path, (size_t)(slash - path));
        ck_assert(mkdir(directory, 0777) == 0 || errno == EEXIST);
    }
    write_file(path, text, strlen(text));
}

START_TEST(cgroups_of_both_versions_limit_us)
{
    ck_assert_uint_eq(quern_cgroup_limit(".", QUERN_CPUS), UINT64_MAX);
    put_text("proc/self/cgroup", "0::/a/b\n");
    put_text("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
    put_text("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
    put_text("sys/fs/cgroup/a/b/memory.max", "5000000000\n");
    ck_assert_uint_eq(quern_cgroup_limit(".", QUERN_CPUS), 3);
    ck_assert_uint_eq(quern_cgroup_limit(".", QUERN_MEMORY), 5000000000U);

    put_text("proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/1\n3:memory:/\n");
    put_text("sys/fs/cgroup/cpu/x/cpu.cfs_quota_us", "1\n");
    put_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    put_text("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    put_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
    ck_assert_uint_eq(quern_cgroup_limit(".", QUERN_CPUS), 4);
    ck_assert_uint_eq(quern_cgroup_limit(".", QUERN_MEMORY), 4096);
}
END_TEST

START_TEST(the_float_mode_flushes_and_is_restored)
{
    volatile float tiny = 1e-37F;
    const uint64_t saved = quern_float_mode_enter();
    volatile float inside = tiny / 1000;
    quern_float_mode_restore(saved);
    ck_assert(inside == 0 && tiny / 1000 > 0);
}
END_TEST

static quern_status count_or_fail(void *context, uint64_t index, unsigned worker,
                                  quern_error *error)
{
    (void)worker;
    atomic_fetch_add((atomic_int *)context + index, 1);
    if (index < 500) return QUERN_OK;
    if (index == 500) usleep(20000); /* so that later tasks fail first */
    return QUERN_FAIL(error, QUERN_EINPUT, "task %d", (int)index);
}

START_TEST(workers_run_each_task_once_and_report_the_first_failure)
{
    static atomic_int runs[1000];
    struct quern_workers *workers;
    ASSERT_FAILS(quern_workers_create(5000, 0, &workers, &err), QUERN_EINVAL, "limit");
    ASSERT_OK(quern_workers_create(256, 7, &workers, &err));
    ck_assert_uint_eq(quern_workers_count(workers), 7);
    ASSERT_FAILS(quern_workers_for(workers, 1000, count_or_fail, runs, &err), QUERN_EINPUT,
                 "task 500");
    for (int round = 0; round < 20; round++)
        ASSERT_OK(quern_workers_for(workers, 500, count_or_fail, runs, &err));
    for (int i = 0; i < 500; i++)
        ck_assert_int_eq(runs[i], 21);
    ck_assert_int_eq(runs[999], 0);
    quern_workers_free(workers);
}
END_TEST

static quern_output *begin_output(const char *path, const char *text)
{
    quern_output *output;
    ASSERT_OK(quern_output_create(path, &output, &err));
    ASSERT_OK(quern_output_write(output, text, strlen(text), &err));
    ASSERT_OK(quern_output_sync(output, &err));
    return output;
}

static void commit(quern_output *output)
{
    ASSERT_OK(quern_output_commit(output, &err));
    quern_output_free(output);
}

static void assert_holds(const char *path, const char *text)
{
    char *held = read_file(path, NULL);
    ck_assert_str_eq(held, text);
    free(held);
}

START_TEST(an_output_replaces_its_target_only_when_committed)
{
    struct stat about;
    put_text("target", "old");
    ck_assert(chmod("target", 0640) == 0 && symlink("target", "link") == 0);
    quern_output_free(begin_output("link", "abandoned"));
    quern_output *first = begin_output("link", "first"), *second = begin_output("target", "second");
    assert_holds("target", "old");
    ASSERT_OK(quern_output_patch(first, 1, "I", 1, &err));
    commit(first);
    assert_holds("target", "fIrst");
    commit(second);
    assert_holds("link", "second");
    ck_assert(lstat("link", &about) == 0 && S_ISLNK(about.st_mode));
    ck_assert(stat("target", &about) == 0 && (about.st_mode & 0777) == 0640);
    ck_assert_int_eq(count_files(), 2);
}
END_TEST

START_TEST(killed_writers_leave_no_growing_litter)
{
    char name[256];
    memset(name, 'n', 255);
    name[255] = '\0';
    for (int i = 0; i < 3; i++) {
        const pid_t child = fork();
        quern_output *output;
        if (child == 0 && quern_output_create(name, &output, NULL) == QUERN_OK)
            (void)raise(SIGKILL);
        if (child == 0) _exit(1);
        ck_assert(waitpid(child, NULL, 0) == child);
        ck_assert_int_eq(count_files(), 1);
    }
    commit(begin_output(name, "whole"));
    assert_holds(name, "whole");
    ck_assert_int_eq(count_files(), 1);
}
END_TEST

START_TEST(an_output_that_cannot_be_written_says_why)
{
    quern_output *output;
    ck_assert(symlink("loop", "loop") == 0);
    ASSERT_FAILS(quern_output_create("no/such", &output, &err), QUERN_EIO, "no/such: No such file");
    ASSERT_FAILS(quern_output_create(".", &output, &err), QUERN_EIO, "Is a directory");
    ASSERT_FAILS(quern_output_create("loop", &output, &err), QUERN_EIO, "symbolic links");
    ASSERT_OK(quern_output_create("/dev/full", &output, &err));
    ASSERT_OK(quern_output_write(output, "x", 1, &err));
    ASSERT_FAILS(quern_output_commit(output, &err), QUERN_EIO, "No space left");
    ASSERT_FAILS(quern_output_commit(output, &err), QUERN_EIO, "cannot write /dev/full");
    quern_output_free(output);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, messages_are_one_bounded_line);
    tcase_add_test(tests, sizes_that_overflow_are_refused);
    tcase_add_test(tests, structs_of_other_releases_are_understood);
    tcase_add_test(tests, random_numbers_are_splitmix64);
    tcase_add_test(tests, cgroups_of_both_versions_limit_us);
    tcase_add_test(tests, the_float_mode_flushes_and_is_restored);
    tcase_add_test(tests, workers_run_each_task_once_and_report_the_first_failure);
    tcase_add_test(tests, an_output_replaces_its_target_only_when_committed);
    tcase_add_test(tests, killed_writers_leave_no_growing_litter);
    tcase_add_test(tests, an_output_that_cannot_be_written_says_why);
}
