/* What the machine offers this process, and its floating-point mode. */
#ifndef QUERN_BASE_MACHINE_H
#define QUERN_BASE_MACHINE_H

#include <stdint.h>

/* RAM plus swap, or the cgroup's limit if that is less. */
uint64_t quern_machine_memory(void);

/* Seconds on a clock that never goes back. */
double quern_seconds(void);

/* Makes this thread round to nearest, trap nothing and flush denormals, which would slow decaying
 * weights a hundredfold. Restore the result before returning to the caller or calling back. */
uint64_t quern_float_mode_enter(void);
void quern_float_mode_restore(uint64_t saved);

#endif
