/* Products with a tile Z: a few rows of the design, stored column by column so that every loop runs
   along the rows and vectorises at any width. */
#ifndef MISLOGIT_TILES_H
#define MISLOGIT_TILES_H

#include <stddef.h>

#include "paths.h"

enum { ROW_MULTIPLE = 16, MAX_ROWS = 256, LEAST_ROWS = 8, MOMENT_COLUMNS = 64 };

/* `rows` is padded with zeros to a multiple of ROW_MULTIPLE, and so is every array with a value a row.
   `multiply` and `correlate` take any number of rows from LEAST_ROWS up, so they can read the caller's array;
   `correlate` then prefetches the entries that lie `ahead`. */
typedef struct {
    double *values;
    ptrdiff_t rows, columns, pitch, ahead;
} Tile;

typedef struct {
    /* out = Z b */
    void (*multiply)(const Tile *z, const double *b, double *out);
    /* sums += Z' r */
    void (*correlate)(const Tile *z, const double *r, double *sums);
    /* The upper triangle of the row-major `sums` += Z' diag(w) Z */
    void (*gram)(const Tile *z, const double *w, double *sums);
    /* The same in single precision, with scratch the size of the tile */
    void (*rough_gram)(const Tile *z, const double *w, double *sums, double *scratch);
    /* out = Z M for a row-major M, which has zeros below its diagonal if `upper` */
    void (*transform)(const Tile *z, const double *m, int upper, const Tile *out);
    /* out = the squared length of each row */
    void (*row_squares)(const Tile *z, double *out);
    /* For each column: squares += sum w z^2, and peaks = max(peaks, |z|) */
    void (*survey)(const Tile *z, const double *w, double *squares, double *peaks);
    /* For each column: second += sum w2 z^2, and fourth += sum w4 z^4 */
    void (*moments)(const Tile *z, const double *w2, const double *w4, double *second, double *fourth);
    /* The same for MOMENT_COLUMNS columns of S M, where S is compressed by rows */
    void (*sparse_moments)(ptrdiff_t rows, const int *starts, const int *indices, const double *values,
                           const double *m, ptrdiff_t pitch, const double *w2, const double *w4,
                           double *second, double *fourth);
    /* Plain vectors of any length: their sum, a'b, and out += factor * a */
    double (*sum)(ptrdiff_t length, const double *a);
    double (*dot)(ptrdiff_t length, const double *a, const double *b);
    void (*add)(ptrdiff_t length, double factor, const double *a, double *out);
} TileKernels;

SIMD_DECLARE(TileKernels, tile_kernels)

#endif
