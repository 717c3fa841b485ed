/* `vec`: the widest vector of doubles on the path being compiled, with the ordinary operators. */
#ifndef MISLOGIT_VEC_H
#define MISLOGIT_VEC_H

#include <string.h>

/* clang-cl has GCC's extensions without its macro. MSVC has none, and works on one double at a time. */
#if defined(__GNUC__) || defined(__clang__)
#define INLINE static inline __attribute__((always_inline))
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define LANES 1
#define INLINE static __forceinline
#define PREFETCH(address) ((void)0)
#endif

/* Given a count, Clang unrolls before it inlines, and the loops left over stop the links from vectorising. */
#if defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#elif defined(__GNUC__)
#define UNROLL _Pragma("GCC unroll 32")
#else
#define UNROLL
#endif

#ifndef LANES
#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif
#endif

#if LANES > 1
typedef double vec __attribute__((vector_size(8 * LANES)));
#else
typedef double vec;
#endif

INLINE vec load(const double *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(double *to, vec v) { memcpy(to, &v, sizeof v); }

/* x - 0 is x for every x, so this compiles to a bare broadcast. */
INLINE vec splat(double x) { return x - (vec){0}; }

/* Stops the compiler from loading `v` again at each use, which would leave a kernel waiting on loads. */
#if (LANES == 4 && defined(__AVX2__)) || (LANES == 8 && defined(__AVX512F__))
#define KEEP_IN_REGISTER(v) __asm__("" : "+v"(v))
#else
#define KEEP_IN_REGISTER(v) ((void)0)
#endif

/* `floats` holds twice as many numbers in the same bits, and `widen_pairs` keeps their total. */
#if LANES > 1
typedef float floats __attribute__((vector_size(8 * LANES)));

INLINE vec widen_pairs(floats v) {
    float half __attribute__((vector_size(4 * LANES))), other __attribute__((vector_size(4 * LANES)));
    vec wide;
    memcpy(&half, &v, sizeof half);
    memcpy(&other, (char *)&v + sizeof half, sizeof other);
    half += other;
    UNROLL for (int i = 0; i < LANES; i++) wide[i] = half[i];
    return wide;
}
#else
typedef double floats;
#define widen_pairs(v) (v)
#endif

INLINE vec larger(vec a, vec b) {
#if LANES == 1
    return a > b ? a : b;
#else
    __typeof__(a > b) first = a > b;
    return (vec)((first & (__typeof__(first))a) | (~first & (__typeof__(first))b));
#endif
}

INLINE double total(vec v) {
    double lane[LANES];
    store(lane, v);
    UNROLL for (int half = LANES / 2; half; half /= 2)
        UNROLL for (int i = 0; i < half; i++) lane[i] += lane[i + half];
    return lane[0];
}

#endif
