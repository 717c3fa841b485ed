#include "columns.h"

#include "vec.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define REAL double
#define TYPED(name) name##_double
#include "columns_typed.h"
#undef REAL
#undef TYPED

#define REAL float
#define TYPED(name) name##_float
#include "columns_typed.h"

#define KERNELS(layout, real)                                                                          \
    {layout##_combine_##real, layout##_dots_##real, layout##_cross_##real, layout##_moments_##real, \
     layout##_dot_##real,     layout##_add_##real,  layout##_place_##real, narrow_##real}

const ColumnTable SIMD_TABLE(column_table) = {
    {{KERNELS(dense, double), KERNELS(dense, float)}, {KERNELS(sparse, double), KERNELS(sparse, float)}},
};
