/* Products with the Lasso's working copy of X: stored by column, dense or sparse, float or double.
 *
 * `void *` vectors have the precision of the copy. They only steer the solver: what decides convergence
 * (`combine` and `dots`) is summed in double. Dense vectors are zero-padded to `stride` entries.
 */
#ifndef MISLOGIT_COLUMNS_H
#define MISLOGIT_COLUMNS_H

#include <stddef.h>
#include <stdint.h>

#include "paths.h"

enum {
    ROW_PADDING = 32,  /* `stride` is a multiple of this */
    ENTRY_PADDING = 4, /* zeros that follow the last entry of a sparse copy */
    PANEL = 8,         /* vectors that `cross` takes at once */
    CROSS_ROWS = 512,  /* terms that `cross` adds in the copy's precision before it moves to double */
};

typedef struct {
    ptrdiff_t stride;
    void *values;
    int32_t *rows;   /* sparse only */
    int64_t *starts; /* sparse only */
} Store;

typedef struct {
    /* out[first:last] += X[first:last, columns] coef[columns]. A sparse copy takes all rows at once. */
    void (*combine)(const Store *, const int32_t *columns, ptrdiff_t count, const double *coef,
                    ptrdiff_t first, ptrdiff_t last, double *out);
    /* out[columns] = X[:, columns]' vector */
    void (*dots)(const Store *, const int32_t *columns, ptrdiff_t count, const double *vector, double *out);
    /* out (count x PANEL) = X[:, columns]' panel */
    void (*cross)(const Store *, const int32_t *columns, ptrdiff_t count, const void *panel, double *out);
    /* sums[columns] = X[:, columns]' weight, and `squares` likewise for the squared entries */
    void (*moments)(const Store *, const int32_t *columns, ptrdiff_t count, const void *weight, double *sums,
                    double *squares);
    /* X[:, column]' vector. `upcoming` is a column to fetch meanwhile. */
    double (*dot)(const Store *, int32_t column, int32_t upcoming, const void *vector);
    /* vector += step * weight * X[:, column] */
    void (*add)(const Store *, int32_t column, double step, const void *weight, void *vector);
    /* panel[:, slot] = vector */
    void (*place)(const Store *, const void *vector, int slot, void *panel);
    void (*narrow)(const Store *, const double *from, void *to);
} ColumnKernels;

typedef struct {
    ColumnKernels of[2][2]; /* [sparse][single] */
} ColumnTable;

SIMD_DECLARE(ColumnTable, column_table)

#endif
