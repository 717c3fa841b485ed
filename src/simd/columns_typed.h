/* The kernels of columns.h for entries of type REAL. columns.c includes this once for each precision. */

/* `pack` is as wide as `vec`, and holds REALs. */
#define pack TYPED(pack)
#if LANES > 1
typedef REAL pack __attribute__((vector_size(sizeof(vec)), aligned(sizeof(REAL)), may_alias));
#else
typedef REAL pack;
#endif
#define WIDTH ((int)(sizeof(pack) / sizeof(REAL)))
#define PACKS (WIDTH > 8 ? 2 : 4) /* in one turn of a loop along a column */
#define AT(address) (*(const pack *)(address))
#define COLUMN(j) ((const REAL *)X->values + (j) * X->stride)
#define AT_MOST(index, last) ((index) < (last) ? (index) : (last))

INLINE vec TYPED(widen)(const REAL *from) {
#if LANES == 4 && defined(__AVX2__)
    if (sizeof(REAL) == 4) return _mm256_cvtps_pd(_mm_loadu_ps((const float *)from));
#endif
    double lane[LANES];
    for (int i = 0; i < LANES; i++) lane[i] = from[i];
    return load(lane);
}

INLINE double TYPED(sum)(pack v) {
    REAL lane[WIDTH];
    memcpy(lane, &v, sizeof v);
    return total(WIDTH > LANES ? TYPED(widen)(lane) + TYPED(widen)(lane + WIDTH - LANES) : TYPED(widen)(lane));
}

static void TYPED(narrow)(const Store *X, const double *from, void *to) {
    for (ptrdiff_t i = 0; i < X->stride; i++) ((REAL *)to)[i] = (REAL)from[i];
}

/* Dense. Loops that take several columns at once repeat the last one to fill their final group. */

static void TYPED(dense_combine)(const Store *X, const int32_t *columns, ptrdiff_t count, const double *coef,
                                 ptrdiff_t first, ptrdiff_t last, double *out) {
    for (ptrdiff_t k = 0; k < count; k += 4) {
        const REAL *x[4];
        vec factor[4];
        UNROLL for (int c = 0; c < 4; c++) {
            x[c] = COLUMN(columns[AT_MOST(k + c, count - 1)]);
            factor[c] = splat(k + c < count ? coef[columns[k + c]] : 0);
        }
        for (ptrdiff_t i = first; i < last; i += LANES) {
            vec sum = load(out + i);
            UNROLL for (int c = 0; c < 4; c++) sum += factor[c] * TYPED(widen)(x[c] + i);
            store(out + i, sum);
        }
    }
}

static void TYPED(dense_dots)(const Store *X, const int32_t *columns, ptrdiff_t count, const double *vector,
                              double *out) {
    for (ptrdiff_t k = 0; k < count; k += 6) {
        const REAL *x[6];
        vec sum[6] = {0};
        UNROLL for (int c = 0; c < 6; c++) x[c] = COLUMN(columns[AT_MOST(k + c, count - 1)]);
        for (ptrdiff_t i = 0; i < X->stride; i += LANES) {
            vec v = load(vector + i);
            UNROLL for (int c = 0; c < 6; c++) sum[c] += v * TYPED(widen)(x[c] + i);
        }
        UNROLL for (int c = 0; c < 6; c++) out[columns[AT_MOST(k + c, count - 1)]] = total(sum[c]);
    }
}

/* A dense panel holds one pack of each vector in turn, so that `cross` reads it in order. */
static void TYPED(dense_place)(const Store *X, const void *vector, int slot, void *panel) {
    for (ptrdiff_t i = 0; i < X->stride / WIDTH; i++) ((pack *)panel)[i * PANEL + slot] = ((const pack *)vector)[i];
}

static void TYPED(dense_cross)(const Store *X, const int32_t *columns, ptrdiff_t count, const void *panel,
                               double *out) {
    memset(out, 0, count * PANEL * sizeof(double));
    for (ptrdiff_t first = 0; first < X->stride; first += CROSS_ROWS) {
        ptrdiff_t last = AT_MOST(first + CROSS_ROWS, X->stride);
        for (ptrdiff_t k = 0; k < count; k++) {
            const REAL *x = COLUMN(columns[k]), *upcoming = COLUMN(columns[AT_MOST(k + 2, count - 1)]);
            pack sum[PANEL] = {0};
            for (ptrdiff_t i = first; i < last; i += WIDTH) {
                PREFETCH(upcoming + i);
                UNROLL for (int v = 0; v < PANEL; v++)
                    sum[v] += AT(x + i) * AT((const REAL *)panel + i * PANEL + v * WIDTH);
            }
            UNROLL for (int v = 0; v < PANEL; v++) out[k * PANEL + v] += TYPED(sum)(sum[v]);
        }
    }
}

static void TYPED(dense_moments)(const Store *X, const int32_t *columns, ptrdiff_t count, const void *weight,
                                 double *sums, double *squares) {
    for (ptrdiff_t k = 0; k < count; k++) {
        const REAL *x = COLUMN(columns[k]), *w = weight;
        double sum = 0, square = 0;
        for (ptrdiff_t first = 0; first < X->stride; first += 8 * CROSS_ROWS) {
            pack s[4] = {0}, q[4] = {0};
            for (ptrdiff_t i = first; i < AT_MOST(first + 8 * CROSS_ROWS, X->stride); i += PACKS * WIDTH)
                UNROLL for (int u = 0; u < PACKS; u++) {
                    pack weighted = AT(x + i + u * WIDTH) * AT(w + i + u * WIDTH);
                    s[u] += weighted;
                    q[u] += weighted * AT(x + i + u * WIDTH);
                }
            sum += TYPED(sum)(s[0] + s[1] + s[2] + s[3]);
            square += TYPED(sum)(q[0] + q[1] + q[2] + q[3]);
        }
        sums[columns[k]] = sum;
        squares[columns[k]] = square;
    }
}

static double TYPED(dense_dot)(const Store *X, int32_t column, int32_t upcoming, const void *vector) {
    const REAL *x = COLUMN(column), *v = vector;
    pack sum[4] = {0};
    for (ptrdiff_t i = 0; i < X->stride; i += PACKS * WIDTH) {
        PREFETCH(COLUMN(upcoming) + i);
        PREFETCH(COLUMN(upcoming) + i + 2 * WIDTH);
        UNROLL for (int u = 0; u < PACKS; u++) sum[u] += AT(x + i + u * WIDTH) * AT(v + i + u * WIDTH);
    }
    return TYPED(sum)((sum[0] + sum[1]) + (sum[2] + sum[3]));
}

static void TYPED(dense_add)(const Store *X, int32_t column, double step, const void *weight, void *vector) {
    const REAL *x = COLUMN(column), *w = weight;
    REAL *v = vector;
    for (ptrdiff_t i = 0, stride = X->stride; i < stride; i += PACKS * WIDTH)
        UNROLL for (int u = 0; u < PACKS * WIDTH; u += WIDTH)
            *(pack *)(v + i + u) += (REAL)step * AT(x + i + u) * AT(w + i + u);
}

/* Sparse. Columns are short, and a remainder loop would be one more mispredicted branch for each. So the
 * last group of four entries runs on into the next column, with zeros in place of that column's values. */

#define FOR_ENTRIES(j, statement)                                                           \
    do {                                                                                    \
        static const REAL within[7] = {1, 1, 1, 1, 0, 0, 0};                                \
        const REAL *values = (const REAL *)X->values + X->starts[j];                        \
        const int32_t *rows = X->rows + X->starts[j];                                       \
        for (int64_t left = X->starts[(j) + 1] - X->starts[j]; left > 0; left -= 4) {       \
            const REAL *mask = within + 4 - AT_MOST(left, 4);                               \
            UNROLL for (int u = 0; u < 4; u++) {                                            \
                REAL x = values[u] * mask[u];                                               \
                ptrdiff_t i = rows[u];                                                      \
                statement;                                                                  \
            }                                                                               \
            values += 4, rows += 4;                                                         \
        }                                                                                   \
    } while (0)

INLINE void TYPED(fetch)(const Store *X, int32_t column) {
    UNROLL for (int line = 0; line < 2; line++) {
        PREFETCH((const REAL *)X->values + X->starts[column] + 16 * line);
        PREFETCH(X->rows + X->starts[column] + 16 * line);
    }
}

#define FETCH_AHEAD(k) TYPED(fetch)(X, columns[AT_MOST((k) + 6, count - 1)])

static void TYPED(sparse_combine)(const Store *X, const int32_t *columns, ptrdiff_t count, const double *coef,
                                  ptrdiff_t first, ptrdiff_t last, double *out) {
    (void)first, (void)last;
    for (ptrdiff_t k = 0; k < count; k++) {
        double factor = coef[columns[k]];
        FETCH_AHEAD(k);
        FOR_ENTRIES(columns[k], out[i] += factor * x);
    }
}

static void TYPED(sparse_dots)(const Store *X, const int32_t *columns, ptrdiff_t count, const double *vector,
                               double *out) {
    for (ptrdiff_t k = 0; k < count; k++) {
        double sum[4] = {0};
        FETCH_AHEAD(k);
        FOR_ENTRIES(columns[k], sum[u] += x * vector[i]);
        out[columns[k]] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    }
}

/* A sparse panel is stored by row, so that one entry meets all the vectors in one cache line. */
static void TYPED(sparse_place)(const Store *X, const void *vector, int slot, void *panel) {
    for (ptrdiff_t i = 0; i < X->stride; i++) ((REAL *)panel)[i * PANEL + slot] = ((const REAL *)vector)[i];
}

static void TYPED(sparse_cross)(const Store *X, const int32_t *columns, ptrdiff_t count, const void *panel,
                                double *out) {
    const REAL *values = X->values;
    memset(out, 0, count * PANEL * sizeof(double));
    for (ptrdiff_t k = 0; k < count; k++) {
        int64_t end = X->starts[columns[k] + 1];
        for (int64_t first = X->starts[columns[k]]; first < end; first += CROSS_ROWS / 4) {
            REAL sum[PANEL] = {0};
            for (int64_t e = first; e < AT_MOST(first + CROSS_ROWS / 4, end); e++) {
                const REAL *row = (const REAL *)panel + (ptrdiff_t)X->rows[e] * PANEL;
                if (WIDTH <= PANEL)
                    UNROLL for (int v = 0; v < PANEL; v += WIDTH) *(pack *)(sum + v) += values[e] * AT(row + v);
                else
                    for (int v = 0; v < PANEL; v++) sum[v] += values[e] * row[v];
            }
            for (int v = 0; v < PANEL; v++) out[k * PANEL + v] += sum[v];
        }
    }
}

static void TYPED(sparse_moments)(const Store *X, const int32_t *columns, ptrdiff_t count, const void *weight,
                                  double *sums, double *squares) {
    for (ptrdiff_t k = 0; k < count; k++) {
        double sum[2] = {0}, square[2] = {0};
        FETCH_AHEAD(k);
        FOR_ENTRIES(columns[k], {
            double weighted = x * ((const REAL *)weight)[i];
            sum[u % 2] += weighted;
            square[u % 2] += weighted * x;
        });
        sums[columns[k]] = sum[0] + sum[1];
        squares[columns[k]] = square[0] + square[1];
    }
}

static double TYPED(sparse_dot)(const Store *X, int32_t column, int32_t upcoming, const void *vector) {
    REAL sum[4] = {0};
    TYPED(fetch)(X, upcoming);
    FOR_ENTRIES(column, sum[u] += x * ((const REAL *)vector)[i]);
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

static void TYPED(sparse_add)(const Store *X, int32_t column, double step, const void *weight, void *vector) {
    REAL factor = (REAL)step;
    FOR_ENTRIES(column, ((REAL *)vector)[i] += factor * x * ((const REAL *)weight)[i]);
}

#undef pack
