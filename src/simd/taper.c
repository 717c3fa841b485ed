#include "taper.h"

#include "elementary.h"

static void weigh(int kernel, ptrdiff_t rows, double *restrict values) {
    if (kernel == GAUSSIAN) {
        for (ptrdiff_t i = 0; i < rows; i++) values[i] = vector_exp(-0.5 * values[i]);
    } else if (kernel == TRICUBE) {
        for (ptrdiff_t i = 0; i < rows; i++) {
            double rest = 1 - values[i] * sqrt(values[i]);
            values[i] = rest > 0 ? rest * rest * rest : 0;
        }
    } else {
        for (ptrdiff_t i = 0; i < rows; i++) values[i] = 1;
    }
}

const TaperKernels SIMD_TABLE(taper_kernels) = {weigh};
