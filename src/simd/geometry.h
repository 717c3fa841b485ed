/* The inner loops of depth. In a cut, each value travels with a bound on its rounding error, its noise. */
#ifndef MISLOGIT_GEOMETRY_H
#define MISLOGIT_GEOMETRY_H

#include <stddef.h>

#include "paths.h"

enum { SIGN_BLOCK = 256 };

typedef struct {
    /* out = column - ratio * lead. What is smaller than its own noise becomes exactly 0. */
    void (*eliminate)(ptrdiff_t n, const double *column, const double *column_noise, const double *lead,
                      const double *lead_noise, double ratio, double ratio_noise, double *out, double *out_noise);

    /* Twice a bucket number that rises with u / v, plus 1 if (u, v) points backward (see directions.pxd).
       The zero vector gets 2 * buckets. Half of the buckets lie within 1 / zoom of `centre`. */
    void (*assign_slots)(ptrdiff_t n, const double *u, const double *v, double centre, double zoom, int buckets,
                         int *slots);

    /* The sign of each residual of a fit: 0 if it is within `tol` of the terms that were summed to get it.
       The columns lie `pitch` apart, `level` is the intercept, and n is at most SIGN_BLOCK. 0 on overflow. */
    int (*residual_signs)(ptrdiff_t n, ptrdiff_t width, const double *columns, ptrdiff_t pitch, const double *y,
                          double level, const double *slopes, double tol, int *signs);
} GeometryKernels;

SIMD_DECLARE(GeometryKernels, geometry_kernels)

#endif
