/* A source in this folder is compiled once for each instruction set, and exports a table of kernels. */
#ifndef MISLOGIT_PATHS_H
#define MISLOGIT_PATHS_H

enum { PATH_BASELINE, PATH_AVX2, PATH_AVX512 };

#define SIMD_JOIN_(name, suffix) name##_##suffix
#define SIMD_JOIN(name, suffix) SIMD_JOIN_(name, suffix)

/* In the source: `const Type SIMD_TABLE(name) = {...};` */
#define SIMD_TABLE(name) SIMD_JOIN(name, SIMD_SUFFIX)

/* In its header: declares the tables, and `name(path)`, which returns one of them. */
#ifdef SIMD_X86
#define SIMD_DECLARE(Type, name)                                                                      \
    extern const Type name##_baseline, name##_avx2, name##_avx512;                                    \
    static inline const Type *name(int path) {                                                        \
        return path == PATH_AVX512 ? &name##_avx512 : path == PATH_AVX2 ? &name##_avx2 : &name##_baseline; \
    }
#else
#define SIMD_DECLARE(Type, name)       \
    extern const Type name##_baseline; \
    static inline const Type *name(int path) { return (void)path, &name##_baseline; }
#endif

#endif
