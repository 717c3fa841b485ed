#include "integrands.h"

#include "elementary.h"

static void relative_density(double df, ptrdiff_t rows, const double *restrict z, double *restrict out) {
    if (isinf(df)) {
        for (ptrdiff_t i = 0; i < rows; i++) out[i] = vector_exp(-0.5 * z[i] * z[i]);
        return;
    }
    for (ptrdiff_t i = 0; i < rows; i++) {
        double ratio = z[i] * z[i] / df;
        out[i] = vector_exp(-0.5 * (df + 1) * (ratio < 1 ? vector_log1p(ratio) : vector_log(1 + ratio)));
    }
}

static void entropy(ptrdiff_t rows, const double *restrict q, double *restrict out) {
    for (ptrdiff_t i = 0; i < rows; i++) {
        double small = q[i] < 0.5 ? q[i] : 1 - q[i], large = 1 - small;
        out[i] = large * vector_log1p(small / large) - small * vector_log(small > 1e-300 ? small : 1e-300);
    }
}

static void logarithms(ptrdiff_t rows, const double *restrict x, double *restrict out) {
    for (ptrdiff_t i = 0; i < rows; i++) {
        double small = x[i] < 0.5 ? x[i] : 1 - x[i], lifted = small < 1e-300 ? 1.0 : 0.0;
        double low = vector_log(small * (lifted * 0x1p64 + (1 - lifted))) - lifted * 64 * LN2;
        double high = -vector_log1p(small / (1 - small));
        out[2 * i] = x[i] < 0.5 ? low : high;
        out[2 * i + 1] = x[i] < 0.5 ? high : low;
    }
}

const IntegrandKernels SIMD_TABLE(integrand_kernels) = {relative_density, entropy, logarithms};
