#include "base/machine.h"

#include "base/sizes.h"

#include <quern/core.h>

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <sys/sysinfo.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#define UNLIMITED UINT64_MAX

/* Leaves `text` empty if the file cannot be read. */
static void read_text(const char *directory, const char *name, char *text, size_t capacity)
{
    char path[PATH_MAX];
    ssize_t got = 0;
    int length = snprintf(path, sizeof path, "%s/%s", directory, name);
    int fd = length > 0 && length < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0) {
        got = read(fd, text, capacity - 1);
        close(fd);
    }
    text[got > 0 ? got : 0] = '\0';
}

/* Word 0 or 1 of a control file. "max", -1 and a missing file all mean no limit. */
static uint64_t read_limit(const char *directory, const char *name, int word)
{
    char text[64];
    read_text(directory, name, text, sizeof text);
    const char *start = word == 0 ? text : strchr(text, ' ');
    long long value = start ? strtoll(start, NULL, 10) : 0;
    return value > 0 ? (uint64_t)value : UNLIMITED;
}

static uint64_t group_cpus(const char *directory)
{
    uint64_t quota = quern_min(read_limit(directory, "cpu.max", 0),
                               read_limit(directory, "cpu.cfs_quota_us", 0));
    if (quota == UNLIMITED) return UNLIMITED;
    return quern_div_up(quota, quern_min(read_limit(directory, "cpu.max", 1),
                                         read_limit(directory, "cpu.cfs_period_us", 0)));
}

static uint64_t group_memory(const char *directory)
{
    return quern_min(read_limit(directory, "memory.max", 0),
                     read_limit(directory, "memory.limit_in_bytes", 0));
}

static bool list_has(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)) != NULL; at++)
        if ((at == list || at[-1] == ',') && (at[length] == '\0' || at[length] == ',')) return true;
    return false;
}

uint64_t quern_cgroup_limit(const char *root, enum quern_resource resource)
{
    const char *controller = resource == QUERN_CPUS ? "cpu" : "memory";
    uint64_t least = UNLIMITED;
    char groups[4096], directory[PATH_MAX], *rest = NULL;
    read_text(root, "proc/self/cgroup", groups, sizeof groups);
    /* A line is NUMBER:CONTROLLERS:PATH, and cgroup v2 names no controllers. */
    for (char *line = strtok_r(groups, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *controllers = strchr(line, ':');
        char *path = controllers ? strchr(++controllers, ':') : NULL;
        if (!path) continue;
        *path++ = '\0';
        if (*controllers != '\0' && !list_has(controllers, controller)) continue;
        for (;;) { /* the limits of its ancestors bind too */
            if (snprintf(directory, sizeof directory, "%s/sys/fs/cgroup/%s%s", root,
                         *controllers != '\0' ? controller : "", path) < PATH_MAX)
                least = quern_min(least, resource == QUERN_CPUS ? group_cpus(directory)
                                                                : group_memory(directory));
            char *slash = strrchr(path, '/');
            if (!slash) break;
            *slash = '\0';
        }
    }
    return least;
}

unsigned quern_default_threads(void)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus = CPU_COUNT(&allowed);
    return cpus > 1 ? (unsigned)quern_min((uint64_t)cpus, quern_cgroup_limit("", QUERN_CPUS)) : 1;
}

uint64_t quern_machine_memory(void)
{
    uint64_t bytes = quern_mul((uint64_t)sysconf(_SC_PHYS_PAGES), (uint64_t)sysconf(_SC_PAGESIZE));
    struct sysinfo system;
    if (sysinfo(&system) == 0)
        bytes = quern_add(bytes, quern_mul(system.totalswap, system.mem_unit));
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0) bytes = quern_min(bytes, addresses.rlim_cur);
    return quern_min(bytes, quern_cgroup_limit("", QUERN_MEMORY));
}

double quern_seconds(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#if defined(__x86_64__)

uint64_t quern_float_mode_enter(void)
{
    enum { NO_TRAPS = 0x1f80, FLUSH_RESULTS = 0x8000, FLUSH_OPERANDS = 0x40 };
    unsigned saved = _mm_getcsr();
    _mm_setcsr(NO_TRAPS | FLUSH_RESULTS | FLUSH_OPERANDS);
    return saved;
}

void quern_float_mode_restore(uint64_t saved)
{
    _mm_setcsr((unsigned)saved);
}

#elif defined(__aarch64__)

uint64_t quern_float_mode_enter(void)
{
    const uint64_t flush_denormals = 1U << 24;
    uint64_t saved;
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved));
    quern_float_mode_restore(flush_denormals);
    return saved;
}

void quern_float_mode_restore(uint64_t saved)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(saved) : "memory");
}

#else

uint64_t quern_float_mode_enter(void)
{
    return 0;
}

void quern_float_mode_restore(uint64_t saved)
{
    (void)saved;
}

#endif
