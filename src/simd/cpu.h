/* The fastest path that this processor runs. */
#ifndef MISLOGIT_CPU_H
#define MISLOGIT_CPU_H

#include "paths.h"

#ifdef SIMD_X86
#include <cpuid.h>

static inline int has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/* __builtin_cpu_supports would need a runtime library that clang-cl does not link. */
static inline int best_path(void) {
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 }; /* registers that the system must save for each thread */
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return PATH_BASELINE;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has_all(saved, YMM_STATE) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has_all(b, bit_AVX2))
        return PATH_BASELINE;
    return has_all(saved, ZMM_STATE) && has_all(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL) ? PATH_AVX512
                                                                                              : PATH_AVX2;
}
#else
static inline int best_path(void) { return PATH_BASELINE; }
#endif

#endif
