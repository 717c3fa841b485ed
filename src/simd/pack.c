#include "pack.h"

#include <stdint.h>

#include "vec.h"

#define COPY(Type, convert)                                                                              \
    if (stride == sizeof(Type))                                                                          \
        for (ptrdiff_t i = 0; i < rows; i++) out[i] = (convert((const Type *)x)[i] - centre) * scale;    \
    else                                                                                                 \
        for (ptrdiff_t i = 0; i < rows; i++) out[i] = (convert *(const Type *)(x + i * stride) - centre) * scale; \
    break;

static void column(int type, const char *restrict x, ptrdiff_t stride, ptrdiff_t rows, double centre,
                   double scale, double *restrict out) {
    switch (type) {
    case FLOAT64: COPY(double, +)
    case FLOAT32: COPY(float, +)
    case INT8: COPY(int8_t, +)
    case INT16: COPY(int16_t, +)
    case INT32: COPY(int32_t, +)
    case INT64: COPY(int64_t, (double))
    case UINT8: COPY(uint8_t, +)
    case UINT16: COPY(uint16_t, +)
    case UINT32: COPY(uint32_t, +)
    case UINT64: COPY(uint64_t, (double))
    default: COPY(uint8_t, !!)
    }
}

#if defined(__AVX2__) && LANES > 1
#include <immintrin.h>

/* Four adjacent values of one row */
INLINE __m256d read_four(int type, const char *x) {
    switch (type) {
    case FLOAT64: return _mm256_loadu_pd((const double *)x);
    case FLOAT32: return _mm256_cvtps_pd(_mm_loadu_ps((const float *)x));
    case INT32: return _mm256_cvtepi32_pd(_mm_loadu_si128((const __m128i *)x));
    default: {
        int32_t bytes;
        memcpy(&bytes, x, sizeof bytes);
        return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_cvtsi32_si128(bytes)));
    }
    }
}

/* Row-major input is read along its rows, eight at a time, and turned in registers. */
INLINE void transpose(int type, ptrdiff_t size, const char *x, ptrdiff_t row_stride, ptrdiff_t rows,
                      ptrdiff_t columns, const double *centre, const double *scale, double *tile, ptrdiff_t pitch) {
    for (ptrdiff_t first = 0; first < rows; first += 8)
        for (ptrdiff_t next = 0; next < columns; next += 4) {
            /* The last group of rows or columns overlaps the one before it. */
            ptrdiff_t top = first + 8 > rows ? rows - 8 : first, j = next + 4 > columns ? columns - 4 : next;
            __m256d shift = _mm256_loadu_pd(centre + j), factor = _mm256_loadu_pd(scale + j), r[4];
            /* The next rows but eight, in the order of their addresses if they are adjacent */
            UNROLL for (ptrdiff_t byte = 0; byte < 32 * size; byte += 64)
                PREFETCH(x + (top + 16) * row_stride + 8 * next * size + byte);
            UNROLL for (ptrdiff_t i = top; i < top + 8; i += 4) {
                UNROLL for (int a = 0; a < 4; a++)
                    r[a] = (read_four(type, x + (i + a) * row_stride + j * size) - shift) * factor;
                __m256d even_top = _mm256_unpacklo_pd(r[0], r[1]), odd_top = _mm256_unpackhi_pd(r[0], r[1]);
                __m256d even_low = _mm256_unpacklo_pd(r[2], r[3]), odd_low = _mm256_unpackhi_pd(r[2], r[3]);
                double *out = tile + j * pitch + i;
                _mm256_storeu_pd(out, _mm256_permute2f128_pd(even_top, even_low, 0x20));
                _mm256_storeu_pd(out + pitch, _mm256_permute2f128_pd(odd_top, odd_low, 0x20));
                _mm256_storeu_pd(out + 2 * pitch, _mm256_permute2f128_pd(even_top, even_low, 0x31));
                _mm256_storeu_pd(out + 3 * pitch, _mm256_permute2f128_pd(odd_top, odd_low, 0x31));
            }
        }
}

#define TRANSPOSE(code, size)                                                                   \
    if (type == code && column_stride == size && rows >= 8 && columns >= 4) {                   \
        transpose(code, size, x, row_stride, rows, columns, centre, scale, tile, pitch);        \
        return;                                                                                 \
    }
#else
#define TRANSPOSE(code, size)
#endif

static void columns(int type, const char *x, ptrdiff_t row_stride, ptrdiff_t column_stride, ptrdiff_t rows,
                    ptrdiff_t columns, const double *centre, const double *scale, double *tile, ptrdiff_t pitch) {
    TRANSPOSE(FLOAT64, 8)
    TRANSPOSE(FLOAT32, 4)
    TRANSPOSE(INT32, 4)
    TRANSPOSE(INT8, 1)
    for (ptrdiff_t j = 0; j < columns; j++)
        column(type, x + j * column_stride, row_stride, rows, centre[j], scale[j], tile + j * pitch);
}

const PackKernels SIMD_TABLE(pack_kernels) = {column, columns};
