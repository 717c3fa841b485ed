"""The Lasso's working copy of X, and products with it."""

from mislogit._core.memory cimport zeros
from mislogit._core.simd cimport active_path
from mislogit._core.team cimport run_team

cdef enum:
    WORK_PER_THREAD = 400000  # multiplications that take about as long as starting a thread

ctypedef struct Sharing:
    Share share
    void* job
    Py_ssize_t items
    int members

ctypedef struct Product:
    const Store* store
    const ColumnKernels* kernels
    const int32_t* columns
    const void* operand
    double* out


cdef void do_share(void* address, int member) noexcept nogil:
    cdef Sharing* whole = <Sharing*>address
    whole.share(whole.job, whole.items * member // whole.members, whole.items * (member + 1) // whole.members)


cdef void share_out(Share share, void* job, Py_ssize_t items, double work, int threads) noexcept nogil:
    """Divide independent items among as many threads as `work` multiplications can keep busy."""
    cdef Sharing whole = Sharing(share, job, items, <int>max(1, min(threads, items, work / WORK_PER_THREAD)))
    run_team(do_share, &whole, whole.members)


cdef void share_of_dots(void* address, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Product* job = <Product*>address
    job.kernels.dots(job.store, job.columns + first, last - first, <const double*>job.operand, job.out)


cdef void share_of_cross(void* address, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Product* job = <Product*>address
    job.kernels.cross(job.store, job.columns + first, last - first, job.operand, job.out + first * PANEL)


cdef void* take(list owner, Py_ssize_t count, Py_ssize_t size) except NULL:
    """`zeros`, for items of any size."""
    return zeros(owner, count * size // sizeof(double) + 1)


cdef class Columns:
    """n x p zeros, for standardize.pyx to fill. With `counts`, column j is sparse with counts[j] entries.

    Once filled it never changes, so several solvers may share it.
    """

    def __init__(self, Py_ssize_t n, Py_ssize_t p, bint single, const int64_t[::1] counts=None):
        cdef Py_ssize_t j, entries
        self.n, self.p, self.single, self.sparse = n, p, single, counts is not None
        self.itemsize = sizeof(float) if single else sizeof(double)
        self.kernels = &column_table(active_path()).of[self.sparse][single]
        self.owner = []
        self.store.stride = (n + ROW_PADDING - 1) // ROW_PADDING * ROW_PADDING
        if self.sparse:
            self.store.starts = <int64_t*>take(self.owner, p + 1, sizeof(int64_t))
            for j in range(p):
                self.store.starts[j + 1] = self.store.starts[j] + counts[j]
            entries = self.store.starts[p] + ENTRY_PADDING
            self.store.rows = <int32_t*>take(self.owner, entries, sizeof(int32_t))
        else:
            entries = self.store.stride * p
        self.store.values = take(self.owner, entries, self.itemsize)
        self.height = <double>entries / max(p, 1)

    cdef void dots(self, const int32_t* columns, Py_ssize_t count, const double* vector, double* out,
                   int threads) noexcept nogil:
        cdef Product job = Product(&self.store, self.kernels, columns, vector, out)
        share_out(share_of_dots, &job, count, count * self.height * (10 if self.sparse else 1), threads)

    cdef void cross(self, const int32_t* columns, Py_ssize_t count, const void* panel, double* out,
                    int threads) noexcept nogil:
        cdef Product job = Product(&self.store, self.kernels, columns, panel, out)
        share_out(share_of_cross, &job, count, count * self.height * (10 if self.sparse else 2), threads)
