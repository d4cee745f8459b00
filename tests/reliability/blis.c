/* Under any limit on memory, products are refused beforehand or else succeed: BLIS never aborts. */
#include "base/workers.h"
#include "kernels/gemm.h"
#include "kernels/vector.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIDE = 300 }; /* too large to be multiplied without packing */
enum { MOST_THREADS = 3, MB = 1000000 };
enum outcome { MULTIPLIED, REFUSED, WRONG };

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

static quern_status square(void *context, unsigned worker, quern_error *error)
{
    static double products[MOST_THREADS][SIDE * SIDE];
    const double *a = context;
    (void)error;
    quern_gemm_f64(SIDE, SIDE, SIDE, 1, a, SIDE, 1, a, SIDE, 1, 0, products[worker], SIDE);
    return products[worker][0] == 9 ? QUERN_OK : QUERN_EINVAL;
}

/* The host may take all but a little of the room once it is reserved. */
static enum outcome multiply(unsigned threads, rlim_t spare)
{
    static double a[SIDE * SIDE];
    struct quern_workers *workers;
    a[0] = 3;
    if (setenv("QUERN_KERNELS", "portable", 1)) return WRONG; /* BLIS, whatever the CPU */
    if (quern_workers_create(threads, 0, &workers, NULL) || !leave_room(spare)) return WRONG;
    quern_status st = quern_gemm_reserve(threads, NULL);
    if (st != QUERN_OK) return st == QUERN_ENOMEM ? REFUSED : WRONG;
#ifndef QUERN_BLIS_HIDES_POOLS
    (void)leave_room((rlim_t)3 * MB); /* fails if there is less already */
#endif
    return quern_workers_run(workers, square, a, NULL) == QUERN_OK ? MULTIPLIED : WRONG;
}

static enum outcome multiply_in_child(unsigned threads, rlim_t spare)
{
    int status = -1;
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) _exit((int)multiply(threads, spare));
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) != WRONG,
                  "wait status %d with %lu bytes to spare", status, (unsigned long)spare);
    return (enum outcome)WEXITSTATUS(status);
}

START_TEST(the_least_room_that_is_accepted_is_enough)
{
    unsigned threads = (unsigned)_i;
    rlim_t refused = 0, accepted = (rlim_t)threads * 100 * MB;
    ck_assert_int_eq(multiply_in_child(threads, refused), REFUSED);
    ck_assert_int_eq(multiply_in_child(threads, accepted), MULTIPLIED);
    while (accepted - refused > 4096) {
        rlim_t middle = (refused + accepted) / 2;
        *(multiply_in_child(threads, middle) == REFUSED ? &refused : &accepted) = middle;
    }
}
END_TEST

void test_suite(TCase *tests)
{
    bool sanitized = false; /* their allocators do not live within such a limit */
#ifdef QUERN_INSTRUMENTED
    sanitized = true;
#endif
    if (!sanitized)
        tcase_add_loop_test(tests, the_least_room_that_is_accepted_is_enough, 1, MOST_THREADS + 1);
}
