"""Two passes over the caller's X: one measures its columns, and one writes the Lasso's working copy."""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from mislogit._core.columns cimport Columns, share_out
from mislogit._core.dense cimport type_code
from mislogit._core.kernels cimport MAX_ROWS, ROW_MULTIPLE, Tile, pack_kernels, tile_kernels
from mislogit._core.simd cimport active_path

cdef enum:
    BAND = 32  # columns in a tile
    SLABS = 4  # parts into which the rows are cut, so that a narrow X keeps several threads busy

ctypedef fused Index:
    int32_t
    int64_t

ctypedef struct Pass:
    const char* x
    int type
    Py_ssize_t n, p, row_stride, column_stride
    const double* centre
    const double* factor
    const double* weight
    const double* residual
    double* sums  # SLABS x 4 x p, when measuring
    char* values  # the copy, when writing
    Py_ssize_t stride
    bint single


cdef void write_tile(const Pass* job, const Tile* tile, Py_ssize_t top, Py_ssize_t left) noexcept nogil:
    cdef Py_ssize_t i, j, start
    cdef const double* source
    cdef const double* weight = job.weight + top
    cdef float* narrow
    cdef double* wide
    cdef double value
    for j in range(tile.columns):
        source, start = tile.values + j * tile.pitch, (left + j) * job.stride + top
        narrow, wide = <float*>job.values + start, <double*>job.values + start
        # A row without weight may hold anything, and must not overflow.
        if job.single:
            for i in range(tile.rows):
                value = source[i]
                narrow[i] = <float>(value if weight[i] > 0 else 0.0)
        else:
            for i in range(tile.rows):
                value = source[i]
                wide[i] = value if weight[i] > 0 else 0.0


cdef void visit_tiles(void* address, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """Each item is one band of columns within one slab of rows."""
    cdef Pass* job = <Pass*>address
    cdef double values[BAND * (MAX_ROWS + 8)]
    cdef Tile tile = Tile(&values[0], 0, 0, MAX_ROWS + 8)
    cdef Py_ssize_t item, slab, block, top, left, rows, j
    cdef Py_ssize_t blocks = (job.n + MAX_ROWS - 1) // MAX_ROWS, bands = (job.p + BAND - 1) // BAND
    cdef int path = active_path()
    cdef double* sums
    for item in range(first, last):
        slab, left = item // bands, item % bands * BAND
        tile.columns = min(BAND, job.p - left)
        for block in range(blocks * slab // SLABS, blocks * (slab + 1) // SLABS):
            top = block * MAX_ROWS
            rows = min(MAX_ROWS, job.n - top)
            tile.rows = (rows + ROW_MULTIPLE - 1) // ROW_MULTIPLE * ROW_MULTIPLE
            pack_kernels(path).columns(
                job.type, job.x + top * job.row_stride + left * job.column_stride, job.row_stride,
                job.column_stride, rows, tile.columns, job.centre + left, job.factor + left, values,
                tile.pitch)
            if rows < tile.rows:
                for j in range(tile.columns):
                    memset(values + j * tile.pitch + rows, 0, (tile.rows - rows) * sizeof(double))
            if job.values != NULL:
                write_tile(job, &tile, top, left)
                continue
            sums = job.sums + slab * 4 * job.p + left
            tile_kernels(path).correlate(&tile, job.weight + top, sums)
            tile_kernels(path).correlate(&tile, job.residual + top, sums + job.p)
            tile_kernels(path).survey(&tile, job.weight + top, sums + 2 * job.p, sums + 3 * job.p)


cdef void run(Pass* job, X, const double[::1] centre, const double[::1] factor, weight, int threads) except *:
    cdef const double[::1] padded = np.append(weight, np.zeros(ROW_MULTIPLE))
    job.x, job.type = <const char*><size_t>X.ctypes.data, type_code(X)
    job.n, job.p = X.shape
    job.row_stride, job.column_stride = X.strides
    job.centre, job.factor, job.weight = &centre[0], &factor[0], &padded[0]
    with nogil:
        share_out(visit_tiles, job, (job.p + BAND - 1) // BAND * SLABS, 4.0 * job.n * job.p, threads)


def measure_dense(X, shift, weight, residual, int threads):
    """Z'w, Z'r, (Z*Z)'w and the largest |Z| of each column, for Z = X - shift."""
    cdef const double[::1] padded = np.append(residual, np.zeros(ROW_MULTIPLE))
    parts = np.zeros((SLABS, 4, X.shape[1]))
    cdef double[:, :, ::1] sums = parts
    cdef Pass job
    job.residual, job.sums, job.values = &padded[0], &sums[0, 0, 0], NULL
    run(&job, X, shift, np.ones(X.shape[1]), weight, threads)
    return (*parts[:, :3].sum(axis=0), parts[:, 3].max(axis=0))


def copy_dense(X, centre, factor, weight, Columns out, int threads):
    """out = (X - centre) * factor, and 0 in rows without weight."""
    cdef Pass job
    job.values, job.stride, job.single = <char*>out.store.values, out.store.stride, out.single
    run(&job, X, centre, factor, weight, threads)


def measure_sparse(const double[::1] data, const Index[::1] indices, const Index[::1] indptr, bint by_row,
                   const double[::1] shift, const double[::1] weight, const double[::1] residual):
    """Over the stored entries of Z = X - shift that have weight: as `measure_dense`, then the sum of
    their weights and their number."""
    totals = np.zeros((shift.shape[0], 6))
    cdef double[:, ::1] sums = totals
    cdef double* column
    cdef Py_ssize_t outer, entry, i, j
    cdef double z
    with nogil:
        for outer in range(indptr.shape[0] - 1):
            for entry in range(indptr[outer], indptr[outer + 1]):
                i = outer if by_row else indices[entry]
                j = indices[entry] if by_row else outer
                if weight[i] > 0:
                    z, column = data[entry] - shift[j], &sums[j, 0]
                    column[0] += weight[i] * z
                    column[1] += residual[i] * data[entry]
                    column[2] += weight[i] * z * z
                    column[3] = max(column[3], fabs(z))
                    column[4] += weight[i]
                    column[5] += 1
    return totals.T


def copy_sparse(const double[::1] data, const Index[::1] indices, const Index[::1] indptr, bint by_row,
                const double[::1] centre, const double[::1] factor, const double[::1] weight, Columns out):
    """out = (X - centre) * factor, for the stored entries that have weight."""
    cdef int64_t[::1] cursor = np.empty(out.p, np.int64)
    cdef Py_ssize_t outer, entry, i, j
    cdef double z
    with nogil:
        memcpy(&cursor[0], out.store.starts, out.p * sizeof(int64_t))
        for outer in range(indptr.shape[0] - 1):
            for entry in range(indptr[outer], indptr[outer + 1]):
                i = outer if by_row else indices[entry]
                j = indices[entry] if by_row else outer
                if weight[i] > 0:
                    z = (data[entry] - centre[j]) * factor[j]
                    out.store.rows[cursor[j]] = <int32_t>i
                    if out.single:
                        (<float*>out.store.values)[cursor[j]] = <float>z
                    else:
                        (<double*>out.store.values)[cursor[j]] = z
                    cursor[j] += 1
