/* Smoothing kernels, which are 1 at the centre. */
#ifndef MISLOGIT_TAPER_H
#define MISLOGIT_TAPER_H

#include <stddef.h>

#include "paths.h"

enum { GAUSSIAN, TRICUBE, BOX };

typedef struct {
    /* Each row's squared distance from the point, in bandwidths. The columns lie `pitch` apart. */
    void (*distances)(ptrdiff_t rows, ptrdiff_t width, const double *columns, ptrdiff_t pitch, const double *point,
                      const double *bandwidth, double *out);

    /* Replaces each squared distance by its weight, which is 0 past `limit`. */
    void (*weigh)(int kernel, double limit, ptrdiff_t rows, double *values);
} TaperKernels;

SIMD_DECLARE(TaperKernels, taper_kernels)

#endif
