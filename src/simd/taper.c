#include "taper.h"

#include "elementary.h"

static void distances(ptrdiff_t rows, ptrdiff_t width, const double *restrict columns, ptrdiff_t pitch,
                      const double *point, const double *bandwidth, double *restrict out) {
    for (ptrdiff_t j = 0; j < width; j++, columns += pitch) {
        double centre = point[j], inverse = 1 / bandwidth[j];
        for (ptrdiff_t i = 0; i < rows; i++) {
            double u = (columns[i] - centre) * inverse;
            out[i] = u * u + (j ? out[i] : 0);
        }
    }
}

static void weigh(int kernel, double limit, ptrdiff_t rows, double *restrict values) {
    if (kernel == GAUSSIAN) {
        for (ptrdiff_t i = 0; i < rows; i++) values[i] = values[i] <= limit ? vector_exp(-0.5 * values[i]) : 0;
    } else if (kernel == TRICUBE) {
        for (ptrdiff_t i = 0; i < rows; i++) {
            double rest = 1 - values[i] * sqrt(values[i]);
            values[i] = values[i] <= limit ? rest * rest * rest : 0;
        }
    } else {
        for (ptrdiff_t i = 0; i < rows; i++) values[i] = values[i] <= limit ? 1 : 0;
    }
}

const TaperKernels SIMD_TABLE(taper_kernels) = {distances, weigh};
