"""The design interface: all that the solver and the covariances know of the data."""

from mislogit._core cimport blas
from mislogit._core.kernels cimport LEAST_ROWS, MAX_ROWS, ROW_MULTIPLE, tile_kernels
from mislogit._core.linalg cimport NARROW
from mislogit._core.simd cimport active_path


cdef class Design:
    """The n x k matrix Z that `scaling` makes of X, seen one block of rows at a time.

    A design is never changed, so threads share it. Subclasses fill in the operations on a block.
    `pass_cost` and `gram_cost` are rough cycles a row for a gradient and, on top of that, a Gram matrix.
    """

    cdef int adopt(self, X, Scaling scaling) except -1:
        self.X, self.scaling = X, scaling
        self.n, self.k = X.shape[0], scaling.k
        self.light_rows = MAX_ROWS
        # Below this Cholesky pivot a better basis is sought. A sparse design waits: it would turn dense.
        self.pivot_floor = 1e-9 if self.is_sparse else 1e-5
        self.kernels = tile_kernels(active_path())
        if scaling.width > NARROW:
            blas.load()
        return 0

    cdef int allocate(self, Block* block, list owner) except -1:
        raise NotImplementedError

    cdef void load(self, Block* block, Py_ssize_t start, Py_ssize_t rows, bint light) noexcept nogil:
        """`light` promises that only `multiply` and `correlate` will follow."""
        # Data that fit in one block are read once for the whole fit.
        if block.start != start or block.rows != rows or block.unread:
            block.start, block.rows = start, rows
            block.padded = (rows + ROW_MULTIPLE - 1) // ROW_MULTIPLE * ROW_MULTIPLE
            block.unread = light and self.reads_in_place and rows >= LEAST_ROWS
            if not block.unread:
                self.read(block)

    cdef void read(self, Block* block) noexcept nogil:
        pass

    cdef void multiply(self, Block* block, const double* theta, double* out) noexcept nogil:
        """out = Z theta"""

    cdef void correlate(self, Block* block, const double* r, double* sums) noexcept nogil:
        """sums += Z'r"""

    cdef void gram(self, Block* block, const double* w, double* sums) noexcept nogil:
        """The upper triangle of sums += Z' diag(w) Z"""

    cdef void rough_gram(self, Block* block, const double* w, double* sums) noexcept nogil:
        """The same, to about six digits."""
        self.gram(block, w, sums)

    cdef void survey(self, Block* block, const double* w, double* squares, double* peaks) noexcept nogil:
        """squares += the diagonal of that product, and peaks = max(peaks, |Z|)"""

    cdef void prepare_form(self, double* root) noexcept nogil:
        """Turn an upper triangular T, in place, into what `quadratic` reads."""

    cdef void quadratic(self, Block* block, const double* form, double* out) noexcept nogil:
        """out = the diagonal of Z T T' Z'"""

    cdef object prepare_mixing(self, matrix):
        """A k x k matrix M, laid out as `moments` reads it."""
        return matrix

    cdef void moments(self, Block* block, const double* mixing, const double* w2, const double* w4,
                      double* second, double* fourth) noexcept nogil:
        """second += w2' (Z M)^2 and fourth += w4' (Z M)^4. Both have MOMENT_COLUMNS spare entries."""
