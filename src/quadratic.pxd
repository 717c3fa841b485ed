from libc.stdint cimport int32_t

from mislogit._core.columns cimport Columns

# One coefficient of the working set. Everything that a sweep reads fits one cache line.
ctypedef struct Coordinate:
    int32_t column, slot
    double coef
    double gradient  # of the log-likelihood, where the model was expanded
    double l1, l2, allowance
    double mean, curvature  # of the column under the model's weights

# What a model needs to know of a step d to give any entry of H d.
ctypedef struct Image:
    void* vector
    double shift  # the step's effect on the weighted mean of the linear predictor


cdef class Quadratic:
    cdef list owner
    cdef Columns X
    cdef object poll
    cdef int threads
    cdef Coordinate* working
    cdef Py_ssize_t count, image_bytes
    cdef Image image, trial
    cdef void* weight
    cdef double total_weight, cost, unpolled
    cdef bint centred
    cdef bint wary  # whether to confirm a quiet sweep by a pass without updates
    cdef double* means
    cdef double* squares

    cdef void set_weights(self, const double* weight, double total) noexcept nogil
    cdef double effect(self, const Image* image, Py_ssize_t k) noexcept nogil
    cdef void move(self, Image* image, Py_ssize_t k, double step) noexcept nogil
    cdef void clear(self, Image* image) noexcept nogil
    cdef int spend(self, double work) except -1 nogil
    cdef double sweep(self, bint update) noexcept nogil
    cdef int polish(self, Py_ssize_t iterations) except -1 nogil
    cdef double multiply(self, const Py_ssize_t* free, Py_ssize_t count, const double* step,
                         double* out) except? -1 nogil
    cdef int minimise(self, int rounds) except -1 nogil


cdef class RowModel(Quadratic):
    cdef void expand(self, const int32_t* columns, Py_ssize_t count, const double* weight,
                     double total) noexcept nogil


cdef class GramModel(Quadratic):
    cdef Py_ssize_t capacity, size
    cdef int32_t* members
    cdef int32_t* slots
    cdef double* gram
    cdef double* products
    cdef void* panel
    cdef void* weighted
    cdef double scale

    cdef void forget(self) noexcept nogil
    cdef int admit(self, const int32_t* columns, Py_ssize_t count) except -1 nogil
    cdef void expand(self, Py_ssize_t count, double total) noexcept nogil
