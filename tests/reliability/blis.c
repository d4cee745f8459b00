/* What docs/reliability.md says of BLIS under a limit on memory: how much room is enough, and that
 * it aborts with less. */
#include "kernels/gemm.h"
#include "kernels/vector.h"
#include "support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIDE = 600 }; /* too large to be multiplied without packing */

/* Leaves the address space `spare` bytes to grow by. */
static bool leave_room(rlim_t spare)
{
    char pages[32] = "";
    FILE *sizes = fopen("/proc/self/statm", "r");
    if (!sizes) return false;
    bool known = fgets(pages, sizeof pages, sizes) != NULL;
    (void)fclose(sizes);
    rlim_t limit = strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) + spare;
    return known && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0 &&
           setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0;
}

/* The wait status of a child that squares a matrix. */
static int multiply_with(rlim_t spare)
{
    static double a[SIDE * SIDE], c[SIDE * SIDE];
    int status = -1;
    a[0] = 3;
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        if (!leave_room(spare)) _exit(2);
        quern_gemm_f64(SIDE, SIDE, SIDE, 1, a, SIDE, 1, a, SIDE, 1, 0, c, SIDE, 1);
        _exit(c[0] != 9);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

START_TEST(twenty_megabytes_are_enough_and_one_is_not)
{
    ck_assert_int_eq(multiply_with(20000000), 0);
    int status = multiply_with(1000000);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}
END_TEST

void test_suite(TCase *tests)
{
    bool sanitized = false; /* their allocators do not live within such a limit */
#ifdef QUERN_INSTRUMENTED
    sanitized = true;
#endif
    if (!sanitized) tcase_add_test(tests, twenty_megabytes_are_enough_and_one_is_not);
}
