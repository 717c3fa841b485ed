"""The rows around a point, and their kernel weights."""

from libc.math cimport fabs, sqrt

from mislogit._core.memory cimport borrow, new_matrix, zeros
from mislogit._core.simd cimport active_path


cdef extern from "simd/taper.h" nogil:
    enum:
        GAUSSIAN, TRICUBE

    ctypedef struct TaperKernels:
        void (*weigh)(int, Py_ssize_t, double*) noexcept nogil

    const TaperKernels* taper_kernels(int path)


KERNELS = ("gaussian", "tricube", "box")

cdef double GAUSSIAN_LIMIT = 80  # a weight of 4e-18


cdef class Neighbours:
    """`columns` has one row for each predictor, and is sorted by the first. For one caller at a time.

    A point is near the data if some neighbour lies within `reach` of it in every column.
    """

    def __init__(self, columns, counts, str kernel, bandwidth, reach):
        self.d, self.n = columns.shape
        self.owner = [columns, counts, bandwidth, reach]
        self.columns, self.counts = borrow(columns, self.d * self.n), borrow(counts, self.n)
        self.bandwidth, self.reach = borrow(bandwidth, self.d), borrow(reach, self.d)
        self.kernel = KERNELS.index(kernel)
        # A box keeps a row on its edge, even if rounding puts it outside; a tricube gives it no weight.
        self.limit = 1 - 1e-12 if self.kernel == TRICUBE else 1 + 1e-12
        if self.kernel == GAUSSIAN:
            self.limit = GAUSSIAN_LIMIT + 9 * (self.d - 1)
        self.weights = zeros(self.owner, self.n)
        self.rows = <Py_ssize_t*>zeros(self.owner, self.n)

    cdef Py_ssize_t position(self, double value) noexcept nogil:
        """The number of rows whose first column is below the value."""
        cdef Py_ssize_t middle, low = 0, high = self.n
        while low < high:
            middle = (low + high) // 2
            if self.columns[middle] < value:
                low = middle + 1
            else:
                high = middle
        return low

    cdef void find(self, const double* point) noexcept nogil:
        cdef double radius = 1.001 * sqrt(self.limit) * self.bandwidth[0] + 1e-15 * fabs(point[0])
        cdef Py_ssize_t first = self.position(point[0] - radius)
        cdef Py_ssize_t i, j, size = 0, count = self.position(point[0] + radius) - first
        cdef double* squares = self.weights
        cdef Py_ssize_t* rows = self.rows
        cdef const double* column
        cdef double u, centre, inverse, limit = self.limit
        for j in range(self.d):
            column, centre, inverse = self.columns + j * self.n + first, point[j], 1 / self.bandwidth[j]
            for i in range(count):
                u = (column[i] - centre) * inverse
                squares[i] = u * u + (squares[i] if j else 0)
        for i in range(count):
            u = squares[i]
            squares[size], rows[size] = u, first + i
            size += u <= limit
        self.size = size
        taper_kernels(active_path()).weigh(self.kernel, size, squares)

    cdef bint is_near(self, const double* point) noexcept nogil:
        cdef Py_ssize_t i, j, row
        for i in range(self.size):
            # From the middle, where the nearest rows tend to be.
            row = self.rows[(i + self.size // 2) % self.size]
            for j in range(self.d):
                if fabs(self.columns[j * self.n + row] - point[j]) > self.reach[j]:
                    break
            else:
                return True
        return False

    def sums(self, points):
        """For each point: the kernel-weighted count of people, and 1 if it is near the data."""
        cdef Py_ssize_t i, index, count = len(points)
        cdef const double* at = borrow(points, count * self.d)
        result = new_matrix(NULL, count, 2)
        cdef double* out = borrow(result, 2 * count)
        cdef double total
        with nogil:
            for index in range(count):
                self.find(at + index * self.d)
                total = 0
                for i in range(self.size):
                    total += self.weights[i] * self.counts[self.rows[i]]
                out[2 * index], out[2 * index + 1] = total, self.is_near(at + index * self.d)
        return result
