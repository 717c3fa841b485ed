/* Copying rows of the caller's array, of any type and strides, into a centred and scaled float64 tile. */
#ifndef MISLOGIT_PACK_H
#define MISLOGIT_PACK_H

#include <stddef.h>

#include "paths.h"

enum { FLOAT64, FLOAT32, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, BOOLEAN };

typedef struct {
    /* out[i] = (x[i] - centre) * scale. Strides are in bytes. */
    void (*column)(int type, const char *x, ptrdiff_t stride, ptrdiff_t rows, double centre, double scale,
                   double *out);

    /* The same for adjacent columns. Column j goes to tile + j * pitch. */
    void (*columns)(int type, const char *x, ptrdiff_t row_stride, ptrdiff_t column_stride, ptrdiff_t rows,
                    ptrdiff_t columns, const double *centre, const double *scale, double *tile, ptrdiff_t pitch);
} PackKernels;

SIMD_DECLARE(PackKernels, pack_kernels)

#endif
