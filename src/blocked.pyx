"""A wide Cholesky factor and its inverse, as serial BLAS calls dealt out to our own threads.

BLAS's threads would go on spinning afterwards, on the cores that the next pass needs.
Matrices are seen here as LAPACK sees them: column-major and lower triangular.
"""

from libc.string cimport memset

from mislogit._core cimport blas
from mislogit._core.team cimport run_team

cdef enum:
    PANEL = 192
    STRIP = 96
    COLUMNS_A_THREAD = 200

ctypedef struct Job:
    double* matrix
    double* inverse
    int k, start, stop, members


cdef inline int owner(int strip, int members) noexcept nogil:
    """Strips get shorter, so they are dealt back and forth."""
    strip %= 2 * members
    return min(strip, 2 * members - 1 - strip)


cdef inline double* entry(double* matrix, Py_ssize_t k, int row, int column) noexcept nogil:
    return matrix + column * k + row


cdef void solve_panel(void* address, int member) noexcept nogil:
    cdef Job* job = <Job*>address
    cdef int first = job.stop + (job.k - job.stop) * member // job.members, width = job.stop - job.start
    cdef int rows = job.stop + (job.k - job.stop) * (member + 1) // job.members - first
    cdef double one = 1
    blas.dtrsm("R", "L", "T", "N", &rows, &width, &one, entry(job.matrix, job.k, job.start, job.start),
               &job.k, entry(job.matrix, job.k, first, job.start), &job.k)


cdef void update_rest(void* address, int member) noexcept nogil:
    cdef Job* job = <Job*>address
    cdef int strip, first, width, below, k = job.k, depth = job.stop - job.start
    cdef double one = 1, minus_one = -1
    cdef double* panel
    for strip in range((k - job.stop + STRIP - 1) // STRIP):
        if owner(strip, job.members) == member:
            first = job.stop + strip * STRIP
            width = min(STRIP, k - first)
            below, panel = k - first - width, entry(job.matrix, k, first, job.start)
            blas.dsyrk("L", "N", &width, &depth, &minus_one, panel, &k, &one,
                       entry(job.matrix, k, first, first), &k)
            blas.dgemm("N", "T", &below, &width, &depth, &minus_one, panel + width, &k, panel, &k, &one,
                       entry(job.matrix, k, first + width, first), &k)


cdef bint factorise(double* matrix, Py_ssize_t k, int threads) noexcept nogil:
    """In place. False if the matrix is not positive definite."""
    cdef Job job = Job(matrix, NULL, k, 0, 0, max(1, min(threads, k // COLUMNS_A_THREAD)))
    cdef int width, failed = 0
    while job.stop < k and not failed:
        job.start, job.stop = job.stop, min(job.stop + PANEL, k)
        width = job.stop - job.start
        blas.dpotrf("L", &width, entry(matrix, k, job.start, job.start), &job.k, &failed)
        if job.stop < k and not failed:
            run_team(solve_panel, &job, job.members)
            run_team(update_rest, &job, job.members)
    return not failed


cdef void invert_strips(void* address, int member) noexcept nogil:
    cdef Job* job = <Job*>address
    cdef int strip, first, width, rows, j, k = job.k
    cdef double one = 1
    for strip in range((k + STRIP - 1) // STRIP):
        if owner(strip, job.members) == member:
            first = strip * STRIP
            width, rows = min(STRIP, k - first), k - first
            memset(entry(job.inverse, k, 0, first), 0, sizeof(double) * k * width)
            for j in range(first, first + width):
                entry(job.inverse, k, j, j)[0] = 1
            blas.dtrsm("L", "L", "N", "N", &rows, &width, &one, entry(job.matrix, k, first, first), &k,
                       entry(job.inverse, k, first, first), &k)


cdef void invert(const double* factor, double* inverse, Py_ssize_t k, int threads) noexcept nogil:
    cdef Job job = Job(<double*>factor, inverse, k, 0, 0, max(1, min(threads, k // COLUMNS_A_THREAD)))
    run_team(invert_strips, &job, job.members)
