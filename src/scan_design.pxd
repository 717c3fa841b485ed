from mislogit._core.dense cimport TiledDesign
from mislogit._core.kernels cimport Tile
from mislogit._core.likelihood cimport Likelihood
from mislogit._core.objective cimport Objective


cdef class Panel(TiledDesign):
    cdef const double* covariates
    cdef double* candidate
    cdef Py_ssize_t padded, blocks

    cdef Tile tile(self, Py_ssize_t start) noexcept nogil


cdef class Bordered(Objective):
    cdef Likelihood likelihood
    cdef Panel panel
    cdef double* border
    cdef double* buffers
