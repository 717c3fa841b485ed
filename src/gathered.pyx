"""Some rows of a dense design, in any order, without a copy of them."""

from mislogit._core.dense cimport DenseDesign, TiledDesign
from mislogit._core.design cimport Block
from mislogit._core.kernels cimport FLOAT64


cdef class GatheredDesign(TiledDesign):
    """Row i is row `rows[i]` of `source`."""

    cdef TiledDesign source
    cdef const Py_ssize_t[::1] chosen
    cdef bint of_doubles

    def __init__(self, TiledDesign source not None, const Py_ssize_t[::1] rows not None):
        self.source, self.chosen = source, rows
        self.adopt(source.X, source.scaling)
        self.X, self.n = None, len(rows)
        self.of_doubles = isinstance(source, DenseDesign) and (<DenseDesign>source).type == FLOAT64

    cdef void fill(self, Block* block, double* slopes, Py_ssize_t pitch) noexcept nogil:
        cdef const Py_ssize_t* rows = &self.chosen[block.start]
        cdef Py_ssize_t i, j, stride
        cdef Block single
        cdef const char* column
        cdef double centre, scale
        if not self.of_doubles:
            single.rows = 1
            for i in range(block.rows):
                single.start = rows[i]
                self.source.fill(&single, slopes + i, pitch)
            return
        stride = (<DenseDesign>self.source).row_stride
        for j in range(self.scaling.slopes):
            column = (<DenseDesign>self.source).column(j)
            centre, scale = self.scaling.centres[j], self.scaling.scales[j]
            for i in range(block.rows):
                slopes[j * pitch + i] = ((<const double*>(column + rows[i] * stride))[0] - centre) * scale
