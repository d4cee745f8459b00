/* The kernel sets, and the choice among them.
 *
 * A family of kernels is a table of functions. Its portable file defines NAME_portable. Its vector
 * file, written on kernels/vector.h and listed in vector_sources, is compiled once per instruction
 * set and defines QUERN_VECTOR_NAME(NAME). */
#ifndef QUERN_KERNELS_ISA_H
#define QUERN_KERNELS_ISA_H

/* In rising order: a CPU that runs one runs those before it. */
enum quern_isa {
    QUERN_ISA_PORTABLE,
    QUERN_ISA_BASELINE, /* 128-bit vectors: SSE2 or NEON */
    QUERN_ISA_AVX2,     /* with FMA */
    QUERN_ISA_AVX512    /* F, VL, BW and DQ */
};

/* The best set that this CPU runs. */
enum quern_isa quern_isa_supported(void);

/* That, or the plainer one that QUERN_KERNELS names. Ask once per object or long call. */
enum quern_isa quern_isa_select(void);

#if defined(__x86_64__)
#define QUERN_DECLARE_KERNELS(type, name)                                                          \
    extern const type name##_portable, name##_baseline, name##_avx2, name##_avx512
#define QUERN_KERNELS_FOR(isa, name)                                                               \
    ((isa) == QUERN_ISA_AVX512     ? &name##_avx512                                                \
     : (isa) == QUERN_ISA_AVX2     ? &name##_avx2                                                  \
     : (isa) == QUERN_ISA_BASELINE ? &name##_baseline                                              \
                                   : &name##_portable)
#else
#define QUERN_DECLARE_KERNELS(type, name) extern const type name##_portable, name##_baseline
#define QUERN_KERNELS_FOR(isa, name)                                                               \
    ((isa) == QUERN_ISA_PORTABLE ? &name##_portable : &name##_baseline)
#endif

#endif
