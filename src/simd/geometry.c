#include "geometry.h"

#include <float.h>
#include <math.h>

static void eliminate(ptrdiff_t n, const double *column, const double *column_noise, const double *lead,
                      const double *lead_noise, double ratio, double ratio_noise, double *restrict out,
                      double *restrict out_noise) {
    for (ptrdiff_t i = 0; i < n; i++) {
        double value = column[i] - ratio * lead[i];
        double noise = column_noise[i] + fabs(ratio) * lead_noise[i] + ratio_noise * fabs(lead[i]) +
                       2 * DBL_EPSILON * fabs(value);
        out[i] = ((fabs(value) > noise) | (lead[i] == 0)) ? value : 0;
        out_noise[i] = noise;
    }
}

static void assign_slots(ptrdiff_t n, const double *u, const double *v, double centre, double zoom, int buckets,
                         int *restrict slots) {
    /* An irrational shift keeps the edges of the buckets off the simple ratios at which rows tie. */
    double half = 0.5 * (buckets - 1), middle = half + 0.3183098861837907;
    for (ptrdiff_t i = 0; i < n; i++) {
        double across = (u[i] - centre * v[i]) * zoom, size = fabs(across) + fabs(v[i]);
        double backward = (v[i] != 0 ? v[i] : -u[i]) < 0 ? 1 : 0;
        double position = middle + (1 - 2 * backward) * half * across / size;
        slots[i] = 2 * (int)(size > 0 ? position : buckets) + (int)backward;
    }
}

static int residual_signs(ptrdiff_t n, ptrdiff_t width, const double *columns, ptrdiff_t pitch, const double *y,
                          double level, const double *slopes, double tol, int *restrict signs) {
    double residuals[SIGN_BLOCK], sizes[SIGN_BLOCK];
    int flags = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        residuals[i] = y[i] - level;
        sizes[i] = fabs(y[i]) + fabs(level);
    }
    for (ptrdiff_t j = 0; j < width; j++, columns += pitch) {
        for (ptrdiff_t i = 0; i < n; i++) {
            double term = columns[i] * slopes[j];
            residuals[i] -= term;
            sizes[i] += fabs(term);
        }
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        double slack = tol * sizes[i], sign = residuals[i] > slack ? 1 : residuals[i] < -slack ? -1 : 0;
        signs[i] = (int)(sizes[i] > DBL_MAX ? 2 : sign);
    }
    for (ptrdiff_t i = 0; i < n; i++) flags |= signs[i] == 2;
    return !flags;
}

const GeometryKernels SIMD_TABLE(geometry_kernels) = {eliminate, assign_slots, residual_signs};
