/* Smoothing kernels, which are 1 at the centre. */
#ifndef MISLOGIT_TAPER_H
#define MISLOGIT_TAPER_H

#include <stddef.h>

#include "paths.h"

enum { GAUSSIAN, TRICUBE, BOX };

typedef struct {
    /* Replaces each squared distance, in bandwidths, by its weight. */
    void (*weigh)(int kernel, ptrdiff_t rows, double *values);
} TaperKernels;

SIMD_DECLARE(TaperKernels, taper_kernels)

#endif
