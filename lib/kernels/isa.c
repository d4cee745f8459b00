#include "kernels/isa.h"

#include <quern/core.h>

#include <stdlib.h>
#include <string.h>

static const char *const names[] = {
    [QUERN_ISA_PORTABLE] = "portable",
#if defined(__x86_64__)
    [QUERN_ISA_BASELINE] = "sse2",
#elif defined(__aarch64__)
    [QUERN_ISA_BASELINE] = "neon",
#else
    [QUERN_ISA_BASELINE] = "vector",
#endif
    [QUERN_ISA_AVX2] = "avx2",
    [QUERN_ISA_AVX512] = "avx512",
};

enum quern_isa quern_isa_supported(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
        return wide ? QUERN_ISA_AVX512 : QUERN_ISA_AVX2;
    }
#endif
    return QUERN_ISA_BASELINE;
}

enum quern_isa quern_isa_select(void)
{
    const enum quern_isa best = quern_isa_supported();
    const char *wanted = getenv("QUERN_KERNELS");
    for (enum quern_isa isa = QUERN_ISA_PORTABLE; wanted && isa < best; isa++)
        if (strcmp(wanted, names[isa]) == 0) return isa;
    return best;
}

const char *quern_kernels_name(void)
{
    return names[quern_isa_select()];
}
