#include "tiles.h"

#include <math.h>

#include "vec.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* Rows i onward, `height` vectors of them. The last vector ends at the last row, so it may overlap. */
INLINE void multiply_strip(const Tile *z, const double *b, double *out, ptrdiff_t i, const int height) {
    vec sum[8] = {0};
    const ptrdiff_t last = MIN((height - 1) * LANES, z->rows - LANES - i);
    const double *column = z->values + i;
    for (ptrdiff_t j = 0; j < z->columns; j++, column += z->pitch)
        UNROLL for (int a = 0; a < height; a++) sum[a] += load(column + (a + 1 < height ? a * LANES : last)) * b[j];
    UNROLL for (int a = 0; a < height; a++) store(out + i + (a + 1 < height ? a * LANES : last), sum[a]);
}

static void multiply(const Tile *z, const double *b, double *out) {
    ptrdiff_t i = 0;
    for (; i + 8 * LANES <= z->rows; i += 8 * LANES) multiply_strip(z, b, out, i, 8);
    UNROLL for (int height = 1; height <= 8; height++)
        if (height == (z->rows - i + LANES - 1) / LANES) multiply_strip(z, b, out, i, height);
}

/* out[a] += total(sum[a]) for the first `count` of four */
INLINE void add_totals(const vec sum[4], double *out, ptrdiff_t count) {
#if LANES == 4 && (defined(__clang__) || __GNUC__ >= 12)
    if (count >= 4) {
#define PAIRS(a, b) (__builtin_shufflevector(a, b, 0, 4, 2, 6) + __builtin_shufflevector(a, b, 1, 5, 3, 7))
        vec left = PAIRS(sum[0], sum[1]), right = PAIRS(sum[2], sum[3]);
        store(out, load(out) + (__builtin_shufflevector(left, right, 0, 1, 6, 7) +
                                __builtin_shufflevector(left, right, 2, 3, 4, 5)));
        return;
    }
#endif
    UNROLL for (int a = 0; a < 4; a++)
        if (a < count) out[a] += total(sum[a]);
}

/* Groups of columns that overhang the edge repeat the last one, and their results are not stored. */
INLINE const double *column_or_last(const Tile *z, ptrdiff_t j) {
    return z->values + MIN(j, z->columns - 1) * z->pitch;
}

static void correlate(const Tile *z, const double *r, double *sums) {
    /* Rows past the last whole pair of vectors come in overlapping loads, with zeros for the overlap. */
    const ptrdiff_t whole = z->rows / (2 * LANES) * (2 * LANES), tail = z->rows - LANES;
    const ptrdiff_t middle = z->rows - whole > LANES ? whole + LANES : whole;
    double masked[LANES];
    for (int a = 0; a < LANES; a++) masked[a] = tail + a >= middle ? r[tail + a] : 0;
    for (ptrdiff_t j = 0; j < z->columns; j += 4) {
        vec even[4] = {0}, odd[4] = {0};
        const double *column[4];
        UNROLL for (int a = 0; a < 4; a++) column[a] = column_or_last(z, j + a);
        for (ptrdiff_t i = 0; i < whole; i += 2 * LANES)
            UNROLL for (int a = 0; a < 4; a++) {
                PREFETCH(column[a] + i + z->ahead);
                even[a] += load(column[a] + i) * load(r + i);
                odd[a] += load(column[a] + i + LANES) * load(r + i + LANES);
            }
        if (middle > whole) UNROLL for (int a = 0; a < 4; a++) even[a] += load(column[a] + whole) * load(r + whole);
        if (z->rows > whole) UNROLL for (int a = 0; a < 4; a++) odd[a] += load(column[a] + tail) * load(masked);
        UNROLL for (int a = 0; a < 4; a++) even[a] += odd[a];
        add_totals(even, sums + j, z->columns - j);
    }
}

/* Entries (j..j+2, l..l+3): twelve sums and their operands fill AVX2's sixteen registers.
   It is a macro because compilers spill sums that are cast between the two precisions. */
#define GRAM_CELL(name, Vector, to_doubles)                                                          \
    INLINE void name(const Tile *z, const Vector *weighted, ptrdiff_t j, ptrdiff_t l, double *sums) { \
        Vector sum[3][4] = {0}, left[3];                                                             \
        const double *column[3];                                                                     \
        UNROLL for (int a = 0; a < 3; a++) {                                                         \
            column[a] = column_or_last(z, j + a);                                                    \
            PREFETCH(sums + (j + a) * z->columns + l);                                               \
        }                                                                                            \
        for (ptrdiff_t i = 0, rows = z->rows; i < rows; i += LANES, weighted += 4) {                 \
            UNROLL for (int a = 0; a < 3; a++) memcpy(left + a, column[a] + i, sizeof(Vector));      \
            UNROLL for (int b = 0; b < 4; b++) {                                                     \
                Vector right = weighted[b];                                                          \
                KEEP_IN_REGISTER(right);                                                             \
                UNROLL for (int a = 0; a < 3; a++) sum[a][b] += left[a] * right;                     \
            }                                                                                        \
        }                                                                                            \
        UNROLL for (int a = 0; a < 3; a++) {                                                         \
            vec row[4];                                                                              \
            UNROLL for (int b = 0; b < 4; b++) row[b] = to_doubles(sum[a][b]);                       \
            if (j + a < z->columns) add_totals(row, sums + (j + a) * z->columns + l, z->columns - l); \
        }                                                                                            \
    }
GRAM_CELL(double_cell, vec, +)
GRAM_CELL(single_cell, floats, widen_pairs)

INLINE void gram_in(const Tile *z, const double *w, double *sums, const int single) {
    /* A band of columns stays in the L2 cache while all the others pass by it. */
    const ptrdiff_t band_width = single ? 240 : 120;
    union {
        vec doubles[4 * MAX_ROWS / LANES];
        floats singles[4 * MAX_ROWS / LANES];
    } weighted;
    for (ptrdiff_t band = 0; band < z->columns; band += band_width)
        for (ptrdiff_t l = band; l < z->columns; l += 4) {
            const double *column[4];
            UNROLL for (int b = 0; b < 4; b++) column[b] = column_or_last(z, l + b);
            for (ptrdiff_t i = 0, count = z->rows / LANES; i < count; i++)
                UNROLL for (int b = 0; b < 4; b++) {
                    vec value = load(column[b] + i * LANES), weight = load(w + i * LANES);
                    if (single) weighted.singles[4 * i + b] = (floats)value * (floats)weight;
                    else weighted.doubles[4 * i + b] = value * weight;
                }
            for (ptrdiff_t j = band; j < MIN(band + band_width, MIN(l + 4, z->columns)); j += 3)
                single ? single_cell(z, weighted.singles, j, l, sums) : double_cell(z, weighted.doubles, j, l, sums);
        }
}

static void gram(const Tile *z, const double *w, double *sums) { gram_in(z, w, sums, 0); }

static void narrow(ptrdiff_t rows, const double *restrict from, double *restrict to) {
    for (ptrdiff_t i = 0; i < rows; i++) {
        float value = (float)from[i];
        memcpy((char *)to + i * sizeof value, &value, sizeof value);
    }
}

static void rough_gram(const Tile *z, const double *w, double *sums, double *scratch) {
    if (LANES == 1) {
        gram(z, w, sums);
        return;
    }
    /* Two floats take the place of each double. */
    double weights[MAX_ROWS / 2];
    Tile floats = {scratch, z->rows / 2, z->columns, z->rows / 2 + 8, 0};
    narrow(z->rows, w, weights);
    for (ptrdiff_t j = 0; j < z->columns; j++) narrow(z->rows, z->values + j * z->pitch, scratch + j * floats.pitch);
    gram_in(&floats, weights, sums, 1);
}

INLINE void transform_columns(const Tile *z, const double *m, ptrdiff_t depth, const Tile *out, ptrdiff_t j,
                              const int width) {
    const ptrdiff_t pitch = z->pitch, m_pitch = out->columns;
    for (ptrdiff_t i = 0; i < z->rows; i += 2 * LANES) {
        vec sum[6][2] = {0};
        const double *column = z->values + i, *factors = m + j;
        for (ptrdiff_t l = 0; l < depth; l++, column += pitch, factors += m_pitch) {
            vec top = load(column), low = load(column + LANES);
            UNROLL for (int a = 0; a < width; a++) {
                sum[a][0] += top * factors[a];
                sum[a][1] += low * factors[a];
            }
        }
        UNROLL for (int a = 0; a < width; a++) {
            store(out->values + (j + a) * out->pitch + i, sum[a][0]);
            store(out->values + (j + a) * out->pitch + i + LANES, sum[a][1]);
        }
    }
}

static void transform(const Tile *z, const double *m, int upper, const Tile *out) {
    /* The odd columns come first, where a triangle is shallow. */
    ptrdiff_t j = 0;
#define COLUMNS(width) (transform_columns(z, m, upper ? j + width : z->columns, out, j, width), j += width)
    if (out->columns % 6 & 1) COLUMNS(1);
    if (out->columns % 6 & 2) COLUMNS(2);
    if (out->columns % 6 & 4) COLUMNS(4);
    while (j < out->columns) COLUMNS(6);
}

static void row_squares(const Tile *z, double *out) {
    for (ptrdiff_t i = 0; i < z->rows; i += ROW_MULTIPLE) {
        vec sum[ROW_MULTIPLE / LANES] = {0};
        const double *column = z->values + i;
        for (ptrdiff_t j = 0; j < z->columns; j++, column += z->pitch)
            UNROLL for (int a = 0; a < ROW_MULTIPLE / LANES; a++)
                sum[a] += load(column + a * LANES) * load(column + a * LANES);
        UNROLL for (int a = 0; a < ROW_MULTIPLE / LANES; a++) store(out + i + a * LANES, sum[a]);
    }
}

static void survey(const Tile *z, const double *w, double *squares, double *peaks) {
    for (ptrdiff_t j = 0; j < z->columns; j++) {
        const double *column = z->values + j * z->pitch;
        vec sum[2] = {0}, peak[2] = {0};
        for (ptrdiff_t i = 0; i < z->rows; i += 2 * LANES)
            UNROLL for (int a = 0; a < 2; a++) {
                vec value = load(column + i + a * LANES), square = value * value;
                sum[a] += square * load(w + i + a * LANES);
                peak[a] = larger(peak[a], square);
            }
        squares[j] += total(sum[0] + sum[1]);
        double lane[LANES];
        store(lane, larger(peak[0], peak[1]));
        UNROLL for (int a = 0; a < LANES; a++)
            if (lane[a] > peaks[j] * peaks[j]) peaks[j] = sqrt(lane[a]);
    }
}

static void moments(const Tile *z, const double *w2, const double *w4, double *second, double *fourth) {
    for (ptrdiff_t j = 0; j < z->columns; j += 4) {
        vec sum2[4] = {0}, sum4[4] = {0};
        for (ptrdiff_t i = 0; i < z->rows; i += LANES)
            UNROLL for (int a = 0; a < 4; a++) {
                vec value = load(column_or_last(z, j + a) + i), square = value * value;
                sum2[a] += square * load(w2 + i);
                sum4[a] += square * square * load(w4 + i);
            }
        add_totals(sum2, second + j, z->columns - j);
        add_totals(sum4, fourth + j, z->columns - j);
    }
}

static void sparse_moments(ptrdiff_t rows, const int *starts, const int *indices, const double *values,
                           const double *m, ptrdiff_t pitch, const double *w2, const double *w4,
                           double *second, double *fourth) {
    for (int j = 0; j < MOMENT_COLUMNS; j += 8 * LANES)
        for (ptrdiff_t i = 0; i < rows; i++) {
            vec row[8] = {0};
            for (int entry = starts[i]; entry < starts[i + 1]; entry++)
                UNROLL for (int a = 0; a < 8; a++)
                    row[a] += load(m + indices[entry] * pitch + j + a * LANES) * values[entry];
            vec weight2 = splat(w2[i]), weight4 = splat(w4[i]);
            UNROLL for (int a = 0; a < 8; a++) {
                vec square = row[a] * row[a];
                store(second + j + a * LANES, load(second + j + a * LANES) + square * weight2);
                store(fourth + j + a * LANES, load(fourth + j + a * LANES) + square * square * weight4);
            }
        }
}

INLINE double reduce(ptrdiff_t length, const double *a, const double *b, const int product) {
#define TERM(i) (product ? load(a + (i)) * load(b + (i)) : load(a + (i)))
    double result = 0;
    ptrdiff_t i = 0;
    if (length >= 4 * LANES) {
        vec sum[4] = {0};
        for (; i + 4 * LANES <= length; i += 4 * LANES)
            UNROLL for (int c = 0; c < 4; c++) sum[c] += TERM(i + c * LANES);
        for (; i + LANES <= length; i += LANES) sum[0] += TERM(i);
        result = total((sum[0] + sum[1]) + (sum[2] + sum[3]));
    }
    for (; i < length; i++) result += product ? a[i] * b[i] : a[i];
    return result;
}

static double sum(ptrdiff_t length, const double *a) { return reduce(length, a, a, 0); }

static double dot(ptrdiff_t length, const double *a, const double *b) { return reduce(length, a, b, 1); }

static void add(ptrdiff_t length, double factor, const double *restrict a, double *restrict out) {
    for (ptrdiff_t i = 0; i < length; i++) out[i] += factor * a[i];
}

const TileKernels SIMD_TABLE(tile_kernels) = {
    multiply, correlate, gram, rough_gram, transform, row_squares, survey, moments, sparse_moments, sum, dot, add,
};
