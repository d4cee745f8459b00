/* Where quern_scratch_open() puts its files. */
#ifndef QUERN_BASE_SCRATCH_H
#define QUERN_BASE_SCRATCH_H

#include <quern/output.h>

/* `wanted`, or the default if that is NULL. */
const char *quern_scratch_directory(const char *wanted);

#endif
