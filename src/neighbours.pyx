"""The rows around a point, and their kernel weights."""

from libc.math cimport fabs, sqrt

from mislogit._core.kernels cimport tile_kernels
from mislogit._core.memory cimport borrow, new_matrix, zeros
from mislogit._core.simd cimport active_path


cdef extern from "simd/taper.h" nogil:
    enum:
        GAUSSIAN, TRICUBE

    ctypedef struct TaperKernels:
        void (*distances)(Py_ssize_t, Py_ssize_t, const double*, Py_ssize_t, const double*, const double*,
                          double*) noexcept nogil
        void (*weigh)(int, double, Py_ssize_t, double*) noexcept nogil

    const TaperKernels* taper_kernels(int path)


KERNELS = ("gaussian", "tricube", "box")

cdef enum:
    BLOCK = 512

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
        self.radius = sqrt(self.limit) * self.bandwidth[0]
        self.weights = zeros(self.owner, 2 * self.n)
        self.rows = <Py_ssize_t*>(self.weights + self.n)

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

    cdef (Py_ssize_t, Py_ssize_t) strip(self, double centre, double radius) noexcept nogil:
        """The start and end of the rows whose first column may be within the radius."""
        radius = 1.001 * radius + 1e-15 * fabs(centre)
        return self.position(centre - radius), self.position(centre + radius)

    cdef void find(self, const double* point) noexcept nogil:
        cdef const TaperKernels* kernels = taper_kernels(active_path())
        cdef Py_ssize_t i, first, end, size = 0
        cdef double* squares = self.weights
        cdef Py_ssize_t* rows = self.rows
        cdef double square, limit = self.limit
        first, end = self.strip(point[0], self.radius)
        kernels.distances(end - first, self.d, self.columns + first, self.n, point, self.bandwidth, squares)
        for i in range(end - first):
            square = squares[i]
            squares[size], rows[size] = square, first + i
            size += square <= limit
        self.size = size
        kernels.weigh(self.kernel, limit, size, squares)

    cdef bint is_near(self, const double* point) noexcept nogil:
        cdef Py_ssize_t i, j, row, first, end
        cdef double gap, square
        first, end = self.strip(point[0], min(self.reach[0], self.radius))
        for i in range(end - first):
            # Outward from the middle, where the nearest rows tend to be.
            row, square = first + (end - first) // 2 + (-((i + 1) // 2) if i & 1 else i // 2), 0
            for j in range(self.d):
                gap = fabs(self.columns[j * self.n + row] - point[j])
                square += (gap / self.bandwidth[j]) ** 2
                if gap > self.reach[j] or square > self.limit:
                    break
            else:
                return True
        return False

    def sums(self, points):
        """Two rows: the kernel-weighted count of people at each point, and 1 where it is near the data."""
        cdef const TaperKernels* kernels = taper_kernels(active_path())
        cdef Py_ssize_t index, first, end, size, count = len(points)
        cdef const double* point = borrow(points, count * self.d)
        result = new_matrix(NULL, 2, count)
        cdef double* out = borrow(result, 2 * count)
        cdef double[BLOCK] block
        with nogil:
            for index in range(count):
                first, end = self.strip(point[0], self.radius)
                out[index], out[count + index] = 0, self.is_near(point)
                while first < end:
                    size = min(BLOCK, end - first)
                    kernels.distances(
                        size, self.d, self.columns + first, self.n, point, self.bandwidth, block)
                    kernels.weigh(self.kernel, self.limit, size, block)
                    out[index] += tile_kernels(active_path()).dot(size, block, self.counts + first)
                    first += size
                point += self.d
        return result
