"""Passing memory between NumPy and kernels. A typed memoryview would cost a small fit a microsecond each."""

cimport numpy as np
from libc.string cimport memcpy

np.import_array()

cdef extern from "fence.h":
    enum: FENCE_PADDING
    void fence(double* first, double* last)


cdef double* zeros(list owner, Py_ssize_t length) except NULL:
    """Zeroed doubles that start on a cache line, and live as long as `owner`."""
    cdef np.npy_intp padded = length + 8 + FENCE_PADDING
    cdef np.ndarray array = np.PyArray_ZEROS(1, &padded, np.NPY_DOUBLE, False)
    owner.append(array)
    cdef double* block = <double*>np.PyArray_DATA(array)
    cdef double* start = <double*>((<size_t>block + 63) & ~<size_t>63)
    fence(block, start)
    fence(start + length, block + padded)
    return start


cdef double* borrow(array, Py_ssize_t length) except? NULL:
    """The data of a contiguous float64 array with `length` entries, or NULL for None."""
    if array is None:
        return NULL
    cdef np.ndarray checked = array
    if np.PyArray_TYPE(checked) != np.NPY_DOUBLE or not np.PyArray_ISCARRAY_RO(checked):
        raise TypeError("expected a C-contiguous float64 array")
    if np.PyArray_SIZE(checked) != length:
        raise ValueError(f"expected {length} entries, got {np.PyArray_SIZE(checked)}")
    return <double*>np.PyArray_DATA(checked)


cdef object new_array(const double* values, int dimensions, Py_ssize_t rows, Py_ssize_t columns):
    cdef np.npy_intp[2] shape = [rows, columns]
    cdef np.ndarray array = np.PyArray_EMPTY(dimensions, shape, np.NPY_DOUBLE, False)
    if values != NULL:
        memcpy(np.PyArray_DATA(array), values, np.PyArray_NBYTES(array))
    return array


cdef object new_vector(const double* values, Py_ssize_t length):
    """A copy of `values`, or an unfilled array for NULL."""
    return new_array(values, 1, length, 0)


cdef object new_matrix(const double* values, Py_ssize_t rows, Py_ssize_t columns):
    return new_array(values, 2, rows, columns)
