"""Each cluster's block of the hat matrix, and what a corrected sandwich needs of it.

In coordinates where the total information is the identity, a cluster's own is B = H'H, for an H with as few
rows as the cluster has rows or uses columns. Eigenvectors cost ten times all the rest, so they are found only
where a leverage is near 1.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from mislogit._core cimport blas
from mislogit._core.design cimport Block, Design
from mislogit._core.kernels cimport MAX_ROWS, TileKernels
from mislogit._core.linalg cimport cholesky, invert_upper
from mislogit._core.memory cimport borrow, new_matrix, zeros
from mislogit._core.team cimport run_team

from mislogit._core.gathered import GatheredDesign

cdef enum:
    STRIP = 128  # contrasts in one product
    MAX_TERMS = 200

cdef double FULL = 1 - 1e-7  # a leverage past this is 1
cdef double MAX_ODDS = 1e3  # the most that the leverages' odds add up to, for the series to be trusted
cdef double SERIES_TOL = 1e-11

FULL_LEVERAGE = FULL

# Arrays with an entry or a row for each of `ids`, and the contrasts that they are about.
ctypedef struct Batch:
    const Py_ssize_t* ids
    Py_ssize_t count, width
    int power, members
    const double* contrasts
    double* scores
    double* own
    double* inflated
    double* overlap
    void** workers


cdef void product(const double* a, bint turn_a, const double* b, bint turn_b, int pitch, double* out,
                  int rows, int depth, int width) noexcept nogil:
    """out = a b, all row-major, with either one transposed first. `pitch` is that of b."""
    cdef double one = 1, zero = 0
    cdef int a_pitch = rows if turn_a else depth
    blas.dgemm(<char*>"T" if turn_b else <char*>"N", <char*>"T" if turn_a else <char*>"N", &width, &rows,
               &depth, &one, <double*>b, &pitch, <double*>a, &a_pitch, &zero, out, &width)


cdef void column_squares(const double* matrix, Py_ssize_t rows, Py_ssize_t width, double* out) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(rows):
        for j in range(width):
            out[j] += matrix[i * width + j] * matrix[i * width + j]


cdef class Worker:
    """One thread's view of one cluster at a time."""

    cdef Design design  # with its rows in the order of `order`, unless it is sparse
    cdef const TileKernels* kernels
    cdef list owner
    cdef Block block
    cdef const Py_ssize_t* order
    cdef const Py_ssize_t* starts
    cdef const double* information
    cdef const double* row_scores
    cdef const double* root
    cdef Py_ssize_t k, rank, n_used, n_alone
    cdef bint failed
    cdef Py_ssize_t* used  # the columns in which the cluster has information
    cdef Py_ssize_t* places  # of each column in `used`, or -1
    cdef double* gram
    cdef double* half  # H
    cdef double* square  # by turns: H in the used columns, HH', and T with TT' = (I - HH')^-1
    cdef double* spare
    cdef double* alone  # the rows of any H that have a leverage of 1
    cdef double* score
    cdef double* term
    cdef double* loads
    cdef double* weights
    cdef double* strips

    cdef int allocate(self, Py_ssize_t strip) except -1:
        cdef Py_ssize_t k = self.k
        self.kernels, self.owner = self.design.kernels, []
        self.design.allocate(&self.block, self.owner)
        self.gram = zeros(self.owner, 5 * k * k + (5 + 2 * strip) * k + MAX_ROWS)
        self.half, self.square = self.gram + k * k, self.gram + 2 * k * k
        self.spare, self.alone = self.gram + 3 * k * k, self.gram + 4 * k * k
        self.score = self.gram + 5 * k * k
        self.term, self.loads = self.score + k, self.score + 2 * k
        self.used, self.places = <Py_ssize_t*>(self.score + 3 * k), <Py_ssize_t*>(self.score + 4 * k)
        self.weights = self.score + 5 * k
        self.strips = self.weights + MAX_ROWS
        return 0

    cdef Py_ssize_t load(self, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
        """Read as many of these rows as a block takes, and return how many."""
        if self.design.is_sparse:
            self.design.load(&self.block, self.order[first], 1, False)
        else:
            self.design.load(&self.block, first, min(MAX_ROWS, last - first), False)
        return self.block.rows

    cdef const double* gather(self, const double* values, Py_ssize_t first) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.block.rows):
            self.weights[i] = values[self.order[first + i]]
        for i in range(self.block.rows, self.block.padded):
            self.weights[i] = 0
        return self.weights

    cdef void sum_rows(self, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
        """Set `score` and `used`, and put the used columns' information in `spare` if it may be needed."""
        cdef Py_ssize_t i, j, count, k = self.k
        cdef bint summing = self.design.is_sparse or last - first > k
        cdef double* entry
        memset(self.term, 0, k * sizeof(double))
        while first < last:
            count = self.load(first, last)
            self.design.correlate(&self.block, self.gather(self.row_scores, first), self.term)
            if summing:
                self.design.gram(&self.block, self.gather(self.information, first), self.gram)
            first += count
        memset(self.score, 0, k * sizeof(double))
        self.n_used = 0
        for j in range(k):
            if self.term[j]:
                self.kernels.add(k - j, self.term[j], self.root + j * k + j, self.score + j)
            self.places[j] = -1
            if not summing or self.gram[j * k + j] > 0:
                self.places[j], self.used[self.n_used] = self.n_used, j
                self.n_used += 1
        for i in range(self.n_used if summing else 0):
            for j in range(i, self.n_used):
                entry = self.gram + self.used[i] * k + self.used[j]
                self.spare[i * self.n_used + j], entry[0] = entry[0], 0

    cdef void root_from_rows(self, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
        cdef Py_ssize_t i, j, at, count
        cdef double* row = self.square
        cdef double weight
        self.rank = last - first
        memset(row, 0, self.rank * self.n_used * sizeof(double))
        while first < last:
            count = self.load(first, last)
            for i in range(count):
                weight = sqrt(self.information[self.order[first + i]])
                if self.design.is_sparse:
                    for at in range(self.block.starts[1]):
                        j = self.places[self.block.indices[at]]
                        if j >= 0:
                            row[j] = weight * self.block.values[at]
                else:
                    for j in range(self.n_used):
                        row[j] = weight * self.block.tile.values[self.used[j] * self.block.tile.pitch + i]
                row += self.n_used
            first += count

    cdef void root_from_gram(self) noexcept nogil:
        """The information is often singular, and a ridge the size of its rounding lets Cholesky through."""
        cdef Py_ssize_t j, size = self.n_used
        cdef double ridge = 1e-15 * size
        self.rank = size
        while ridge < 1e-3:
            for j in range(size):
                self.spare[j * size + j] *= 1 + ridge
            if cholesky(self.spare, self.square, size, 0):
                return
            ridge *= 100
        self.failed = True

    cdef void find_half(self, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
        cdef Py_ssize_t j, k = self.k
        cdef const double* root = self.root
        if last - first <= self.n_used:
            self.root_from_rows(first, last)
        else:
            self.root_from_gram()
        if self.n_used < k:
            for j in range(self.n_used):
                memcpy(self.spare + j * k, root + self.used[j] * k, k * sizeof(double))
            root = self.spare
        product(self.square, False, root, False, k, self.half, self.rank, self.n_used, k)

    cdef bint invert_by_cholesky(self) noexcept nogil:
        """Set T, unless a leverage may be near 1."""
        cdef Py_ssize_t j, rank = self.rank
        product(self.half, False, self.half, True, self.k, self.square, rank, self.k, rank)
        for j in range(rank * rank):
            self.square[j] = -self.square[j]
        if not cholesky(self.square, self.spare, rank, 1):
            return False
        invert_upper(self.spare, self.square, rank, 1)
        return self.kernels.dot(rank * rank, self.square, self.square) - rank < MAX_ODDS

    cdef bint correct_by_series(self, int power, double* out) noexcept nogil:
        """out = (I - B)^(-power / 2) score, by the binomial series. False if that is too slow."""
        cdef Py_ssize_t i, n, k = self.k
        cdef double ratio, least = SERIES_TOL * SERIES_TOL * self.kernels.dot(k, self.score, self.score)
        memcpy(out, self.score, k * sizeof(double))
        memcpy(self.term, self.score, k * sizeof(double))
        for n in range(MAX_TERMS):
            ratio = (n + power / 2.0) / (n + 1)
            for i in range(self.rank):
                self.loads[i] = ratio * self.kernels.dot(k, self.half + i * k, self.term)
            memset(self.term, 0, k * sizeof(double))
            for i in range(self.rank):
                self.kernels.add(k, self.loads[i], self.half + i * k, self.term)
            self.kernels.add(k, 1, self.term, out)
            if self.kernels.dot(k, self.term, self.term) <= least:
                return True
        return False

    cdef void turn_to_eigenvectors(self) noexcept nogil:
        """Make the rows of H orthogonal, with their leverages in `loads`."""
        cdef int rank = self.rank, size = 1 + 6 * rank + 2 * rank * rank, counts = 3 + 5 * rank, status = 1
        cdef double* work = <double*>malloc((<size_t>size + counts) * sizeof(double))
        product(self.half, False, self.half, True, self.k, self.square, rank, self.k, rank)
        if work != NULL:
            blas.dsyevd("V", "L", &rank, self.square, &rank, self.loads, work, &size, <int*>(work + size),
                        &counts, &status)
        free(work)
        self.failed |= status != 0
        product(self.square, False, self.half, False, self.k, self.spare, rank, rank, self.k)
        self.half, self.spare = self.spare, self.half

    cdef void correct_by_eigenvectors(self, int power, double* out) noexcept nogil:
        """Set T and `out`. A direction with a leverage of 1 has no correction, and is noted."""
        cdef Py_ssize_t i, k = self.k, rank = self.rank
        cdef double rest, gain
        cdef const double* row
        self.turn_to_eigenvectors()
        memset(self.square, 0, rank * rank * sizeof(double))
        memcpy(out, self.score, k * sizeof(double))
        for i in range(rank):
            row, rest, gain = self.half + i * k, 1, -1
            if self.loads[i] < FULL:
                rest = sqrt(1 - self.loads[i])
                # (rest^-power - 1) / leverage, without the cancellation at small leverages
                gain = 1 / (rest * (1 + rest)) if power == 1 else 1 / (rest * rest)
            elif self.n_alone < k:
                memcpy(self.alone + self.n_alone * k, row, k * sizeof(double))
                self.n_alone += 1
            self.square[i * rank + i] = 1 / rest
            if power:
                self.kernels.add(k, gain * self.kernels.dot(k, row, self.score), row, out)

    cdef void weigh_contrasts(self, Batch* batch, Py_ssize_t place) noexcept nogil:
        cdef Py_ssize_t width, start = 0, rank = self.rank
        cdef double* inflated
        while start < batch.width:
            width = batch.width if batch.overlap != NULL else min(STRIP, batch.width - start)
            inflated = self.strips + rank * width
            product(self.half, False, batch.contrasts + start, False, batch.width, self.strips,
                    rank, self.k, width)
            product(self.square, True, self.strips, False, width, inflated, rank, rank, width)
            column_squares(self.strips, rank, width, batch.own + place * batch.width + start)
            column_squares(inflated, rank, width, batch.inflated + place * batch.width + start)
            start += width
        if batch.overlap != NULL:
            product(self.strips, False, self.strips, True, batch.width, self.spare, rank, batch.width, rank)
            batch.overlap[place] = self.kernels.dot(rank * rank, self.spare, self.spare)

    cdef void visit(self, Batch* batch, Py_ssize_t place) noexcept nogil:
        cdef Py_ssize_t first = self.starts[batch.ids[place]], last = self.starts[batch.ids[place] + 1]
        cdef double* out = batch.scores + place * self.k
        self.sum_rows(first, last)
        if not self.n_used:
            memcpy(out, self.score, self.k * sizeof(double))
            return
        self.find_half(first, last)
        if not (self.invert_by_cholesky() and self.correct_by_series(batch.power, out)):
            self.correct_by_eigenvectors(batch.power, out)
        self.weigh_contrasts(batch, place)


cdef void work(void* address, int member) noexcept nogil:
    cdef Batch* batch = <Batch*>address
    cdef Py_ssize_t place = member
    while place < batch.count:
        (<Worker>batch.workers[member]).visit(batch, place)
        place += batch.members


def measure_blocks(Design design not None, const Py_ssize_t[::1] order, const Py_ssize_t[::1] starts,
                   const Py_ssize_t[::1] ids, information, scores, root, int power, contrasts, bint joint,
                   int threads):
    """The fields of `model.sandwich.clusters.Blocks` after `ids`. Run it under `serial_blas`.

    Cluster g has the rows order[starts[g]:starts[g + 1]]. `information` and `scores` have a value a row,
    and root @ root.T inverts the total information. `contrasts` are whitened columns.
    """
    cdef Py_ssize_t member, k = design.k, count = len(ids), width = contrasts.shape[1]
    cdef Worker worker
    blas.load()
    corrected, sums = new_matrix(NULL, count, k), np.zeros((2, count, width))
    overlap, workers = np.zeros(count) if joint else None, []
    cdef double* own = borrow(sums, 2 * count * width)
    cdef Batch batch = Batch(
        &ids[0], count, width, power, min(threads, count), borrow(contrasts, k * width),
        borrow(corrected, count * k), own, own + count * width, borrow(overlap, count), NULL,
    )
    owner, ordered = [], design if design.is_sparse else GatheredDesign(design, order)
    batch.workers = <void**>zeros(owner, batch.members)
    for member in range(batch.members):
        worker = Worker()
        worker.design, worker.k, worker.order, worker.starts = ordered, k, &order[0], &starts[0]
        worker.information, worker.row_scores = borrow(information, design.n), borrow(scores, design.n)
        worker.root = borrow(root, k * k)
        worker.allocate(width if joint else min(width, STRIP))
        workers.append(worker)
        batch.workers[member] = <void*>worker
    with nogil:
        run_team(work, &batch, batch.members)
    alone = []
    for worker in workers:
        if worker.failed:
            raise np.linalg.LinAlgError("The information in one cluster could not be factorised.")
        if worker.n_alone:
            alone.append(new_matrix(worker.alone, worker.n_alone, k))
    return corrected, alone, sums[0], sums[1], overlap
