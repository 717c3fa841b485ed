from mislogit._core.design cimport Block, Design

cdef enum:
    ROW_BUFFERS = 10

# What one thread owns: its block, scratch with a value a row, and its share of the sums and peaks.
ctypedef struct Worker:
    Block block
    double* buffers[ROW_BUFFERS]
    double* sums
    double* peaks

ctypedef void (*Visit)(void* job, Worker* worker) noexcept nogil


cdef class Sweep:
    cdef readonly Design design
    cdef readonly int threads
    cdef list owner
    cdef Worker* workers
    cdef double* sums
    cdef double* peaks
    cdef double* ones
    cdef Py_ssize_t every
    cdef Visit visit
    cdef void* job
    cdef Py_ssize_t length, block_rows, visits, leg, legs
    cdef int members
    cdef bint light

    cdef Py_ssize_t run(self, Visit visit, void* job, Py_ssize_t length, double grams) except -1 nogil
    cdef void work(self, int member) noexcept nogil
    cdef void forget(self) noexcept nogil
