/* `vec`: the widest vector of doubles on the path being compiled, with the ordinary operators. */
#ifndef MISLOGIT_VEC_H
#define MISLOGIT_VEC_H

#include <string.h>

#if defined(__GNUC__)
#ifndef LANES
#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif
#endif
typedef double vec __attribute__((vector_size(8 * LANES)));
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define LANES 1
typedef double vec;
#define INLINE static __forceinline
#define UNROLL
#define PREFETCH(address) ((void)0)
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
INLINE vec in_register(vec v) {
#if defined(__GNUC__) && defined(__AVX2__) && (LANES == 4 || defined(__AVX512F__))
    __asm__("" : "+v"(v));
#endif
    return v;
}

#if LANES > 1
typedef float floats __attribute__((vector_size(8 * LANES)));
#endif

/* sum + a * b. With `single`, the same bits are read as twice as many floats. */
INLINE vec add_product(vec sum, vec a, vec b, const int single) {
#if LANES > 1
    if (single) return (vec)((floats)sum + (floats)a * (floats)b);
#endif
    return sum + a * b;
}

/* Doubles with the same total as those floats */
INLINE vec widen_pairs(vec v) {
#if LANES > 1
    float half __attribute__((vector_size(4 * LANES))), other __attribute__((vector_size(4 * LANES)));
    memcpy(&half, &v, sizeof half);
    memcpy(&other, (char *)&v + sizeof half, sizeof other);
    half += other;
    UNROLL for (int i = 0; i < LANES; i++) v[i] = half[i];
#endif
    return v;
}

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
