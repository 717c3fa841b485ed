/* Densities and their terms, at many nodes or rows. */
#ifndef MISLOGIT_INTEGRANDS_H
#define MISLOGIT_INTEGRANDS_H

#include <stddef.h>

#include "paths.h"

typedef struct {
    /* Student's density over its value at 0. It is the normal one if `df` is infinite. */
    void (*relative_density)(double df, ptrdiff_t rows, const double *z, double *out);

    /* The entropy of an event with probability q, in nats. */
    void (*entropy)(ptrdiff_t rows, const double *q, double *out);

    /* log(x) and then log(1 - x), for each x strictly between 0 and 1. */
    void (*logarithms)(ptrdiff_t rows, const double *x, double *out);
} IntegrandKernels;

SIMD_DECLARE(IntegrandKernels, integrand_kernels)

#endif
