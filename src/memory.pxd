# Raw pointers for kernels, backed by NumPy arrays.

cdef double* zeros(list owner, Py_ssize_t length) except NULL
cdef double* borrow(array, Py_ssize_t length) except? NULL
cdef object new_vector(const double* values, Py_ssize_t length)
cdef object new_matrix(const double* values, Py_ssize_t rows, Py_ssize_t columns)
