/* The type `real`, for code that is written once and compiled in both precisions. A translation
 * unit defines QUERN_REAL_DOUBLE, or does not, before it includes such code. */
#ifndef QUERN_KERNELS_REAL_H
#define QUERN_KERNELS_REAL_H

#include <stdint.h>

#ifdef QUERN_REAL_DOUBLE
typedef double real;
typedef int64_t real_mask; /* what a comparison of vectors gives in each lane */
#define QUERN_REAL_NAME(name) name##_f64
#else
typedef float real;
typedef int32_t real_mask;
#define QUERN_REAL_NAME(name) name##_f32
#endif

/* Lets a macro that pastes names be given QUERN_REAL_NAME(...). */
#define QUERN_APPLY(macro, ...) macro(__VA_ARGS__)

#endif
