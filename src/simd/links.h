/* The four links, over arrays of rows. F is the probability of an event at linear predictor eta. */
#ifndef MISLOGIT_LINKS_H
#define MISLOGIT_LINKS_H

#include <stddef.h>

#include "paths.h"

enum { LOGIT, PROBIT, CLOGLOG, CAUCHIT };

typedef struct {
    /* Each row's weighted log-likelihood, its derivative in eta, and its observed and expected
       information. `skew` is the derivative of the logarithm of the expected information. */
    void (*terms)(int link, ptrdiff_t rows, const double *eta, const double *y, const double *weight,
                  double *loglik, double *score, double *observed, double *expected, double *skew);

    /* One person's absolute score and observed information, for an event (1) and for none (0). */
    void (*outcomes)(int link, ptrdiff_t rows, const double *eta, double *score1, double *score0,
                     double *observed1, double *observed0);

    void (*probability)(int link, ptrdiff_t rows, const double *eta, double *out);
} LinkKernels;

SIMD_DECLARE(LinkKernels, link_kernels)

#endif
