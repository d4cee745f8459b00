/* What the machine offers this process, and its floating-point mode. */
#ifndef QUERN_BASE_MACHINE_H
#define QUERN_BASE_MACHINE_H

#include <stdint.h>

/* RAM plus swap, or the limit of the cgroup or the address space if that is less. */
uint64_t quern_machine_memory(void);

/* What this process's cgroups allow, in whole CPUs or in bytes, or UINT64_MAX. `root` goes in front
 * of /proc and /sys, and is empty outside tests. */
enum quern_resource { QUERN_CPUS, QUERN_MEMORY };
uint64_t quern_cgroup_limit(const char *root, enum quern_resource resource);

/* Seconds on a clock that never goes back. */
double quern_seconds(void);

/* Makes this thread round to nearest, trap nothing and flush denormals, which would slow decaying
 * weights a hundredfold. Restore the result before returning to the caller or calling back. */
uint64_t quern_float_mode_enter(void);
void quern_float_mode_restore(uint64_t saved);

#endif
