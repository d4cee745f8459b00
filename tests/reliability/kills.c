/* kill -9 at every step of writing each kind of file. A file changes only in calls to the system,
 * so dying at each of them covers every moment. */
#include "reliability/faults.h"
#include "reliability/samples.h"
#include "support.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char output[] = "output.qrn", old_contents[] = "the old output";

/* False if the child finished, since it made fewer calls. */
static bool killed_while_making(enum sample sample, enum fault kind, long nth)
{
    int status = 0;
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        faults_kill_at(kind, nth);
        _exit(make_sample(sample, output, NULL) != QUERN_OK);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status != 0;
}

static bool output_is(const void *expected, size_t expected_size)
{
    size_t size;
    void *bytes = read_file(output, &size);
    bool same = size == expected_size && memcmp(bytes, expected, size) == 0;
    free(bytes);
    return same;
}

START_TEST(a_killed_writer_leaves_the_old_file_or_the_new)
{
    static const enum fault moments[] = {FAULT_WRITE, FAULT_SYNC, FAULT_RENAME, FAULT_ALLOCATE};
    long old_seen = 0, new_seen = 0;
    size_t size;

    ASSERT_OK(make_samples(&err));
    void *made = read_file(sample_paths[_i], &size);
    for (int moment = 0; moment < (full_run() ? 4 : 3); moment++) {
        write_anew(output, old_contents, sizeof old_contents);
        for (long nth = 1; killed_while_making((enum sample)_i, moments[moment], nth); nth++) {
            bool is_old = output_is(old_contents, sizeof old_contents);
            ck_assert(is_old || output_is(made, size));
            ck_assert_int_le(count_files(), SAMPLES + 2); /* the output, and one hidden file */
            old_seen += is_old;
            new_seen += !is_old;
            write_anew(output, old_contents, sizeof old_contents);
        }
        ck_assert(output_is(made, size));
        ck_assert_int_eq(count_files(), SAMPLES + 1);
    }
    ck_assert(old_seen >= 3 && new_seen >= 1);
    free(made);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_killed_writer_leaves_the_old_file_or_the_new, 0, SAMPLES);
}
