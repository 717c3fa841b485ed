"""One-pass checks and encoding of user input, where NumPy's call overhead or extra passes would show."""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cnp.import_array()

ctypedef fused label_t:
    double
    float
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused index_t:
    int32_t
    int64_t


cdef inline bint _is_native(cnp.ndarray array) noexcept:
    cdef int kind = cnp.PyArray_TYPE(array)
    # Bool, the integers, float32 and float64 come first among NumPy's type numbers.
    return kind <= cnp.NPY_DOUBLE and cnp.PyArray_ISALIGNED(array) and cnp.PyArray_ISNOTSWAPPED(array)


def is_native(cnp.ndarray array not None):
    """Whether the kernels can read this array in place."""
    return _is_native(array)


cdef bint _copy_binary(const label_t* y, Py_ssize_t step, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t i, zeros = 0, ones = 0
    cdef label_t value
    cdef int is_one
    for i in range(n):
        value = (<const label_t*>(<const char*>y + i * step))[0]
        is_one = value == 1
        zeros += value == 0
        ones += is_one
        if out != NULL:
            out[i] = is_one
    return zeros > 0 and ones > 0 and zeros + ones == n


cpdef binary_response(cnp.ndarray y):
    """A vector as contiguous float64 if it holds zeros, ones and nothing else; otherwise None."""
    if y is None or cnp.PyArray_NDIM(y) != 1 or not _is_native(y):
        return None
    cdef cnp.npy_intp n = cnp.PyArray_DIM(y, 0), step = cnp.PyArray_STRIDE(y, 0)
    cdef int kind = cnp.PyArray_TYPE(y), size = cnp.PyArray_ITEMSIZE(y)
    cdef void* values = cnp.PyArray_DATA(y)
    cdef cnp.ndarray result = y
    cdef double* out = NULL
    cdef bint valid
    if kind != cnp.NPY_DOUBLE or step != sizeof(double):
        result = cnp.PyArray_EMPTY(1, &n, cnp.NPY_DOUBLE, 0)
        out = <double*>cnp.PyArray_DATA(result)
    if kind == cnp.NPY_DOUBLE:
        valid = _copy_binary(<double*>values, step, n, out)
    elif kind == cnp.NPY_FLOAT:
        valid = _copy_binary(<float*>values, step, n, out)
    elif size == 8:  # 0 and 1 have the same bits signed or not
        valid = _copy_binary(<uint64_t*>values, step, n, out)
    elif size == 4:
        valid = _copy_binary(<uint32_t*>values, step, n, out)
    elif size == 2:
        valid = _copy_binary(<uint16_t*>values, step, n, out)
    else:
        valid = _copy_binary(<uint8_t*>values, step, n, out)
    return result if valid else None


cdef Py_ssize_t PLAIN_SIZE = 8000000  # more rows or columns than this go past the checks of size


def plain_response(X, y):
    """`binary_response(y)` if X and y are plain arrays that need no other work; otherwise None."""
    if (
        cnp.PyArray_CheckExact(X) and cnp.PyArray_CheckExact(y)
        and cnp.PyArray_NDIM(X) == 2 and cnp.PyArray_NDIM(y) == 1 and _is_native(X)
        and cnp.PyArray_DIM(X, 0) == cnp.PyArray_DIM(y, 0) and 0 < cnp.PyArray_DIM(X, 1) < PLAIN_SIZE
        and cnp.PyArray_DIM(X, 0) < PLAIN_SIZE
    ):
        return binary_response(y)
    return None


def all_finite(cnp.ndarray values not None):
    """Whether a vector or matrix that passes `is_native` is free of NaN and infinity."""
    cdef int kind = cnp.PyArray_TYPE(values)
    if kind != cnp.NPY_DOUBLE and kind != cnp.NPY_FLOAT:
        return True
    cdef bint finite = True, double_width = kind == cnp.NPY_DOUBLE
    cdef char* start = cnp.PyArray_BYTES(values)
    cdef Py_ssize_t line, lines = 1, gap = 0, n = cnp.PyArray_SIZE(values)
    cdef Py_ssize_t step = cnp.PyArray_ITEMSIZE(values)
    cdef int inner = 0
    if not cnp.PyArray_ISONESEGMENT(values):
        if cnp.PyArray_NDIM(values) == 2:
            inner = abs(cnp.PyArray_STRIDE(values, 1)) < abs(cnp.PyArray_STRIDE(values, 0))
            lines, gap = cnp.PyArray_DIM(values, 1 - inner), cnp.PyArray_STRIDE(values, 1 - inner)
        n, step = cnp.PyArray_DIM(values, inner), cnp.PyArray_STRIDE(values, inner)
    with nogil:
        for line in range(lines):
            finite &= _line_is_finite(start + line * gap, step, n, double_width)
    return finite


cdef inline bint _line_is_finite(const char* x, Py_ssize_t step, Py_ssize_t n, bint wide) noexcept nogil:
    # Adding one to an exponent of all ones carries into the sign bit. Unlike isfinite, this vectorises.
    cdef uint64_t carry = 0, unit = (<uint64_t>1) << 52, exponent = (<uint64_t>0x7ff) << 52
    cdef uint32_t short_carry = 0, short_unit = 0x00800000, short_exponent = 0x7f800000
    cdef Py_ssize_t i
    if wide and step == 8:
        for i in range(n):
            carry |= ((<const uint64_t*>x)[i] & exponent) + unit
    elif wide:
        for i in range(n):
            carry |= ((<const uint64_t*>(x + i * step))[0] & exponent) + unit
    elif step == 4:
        for i in range(n):
            short_carry |= ((<const uint32_t*>x)[i] & short_exponent) + short_unit
    else:
        for i in range(n):
            short_carry |= ((<const uint32_t*>(x + i * step))[0] & short_exponent) + short_unit
    return not (carry >> 63 or short_carry >> 31)


def compressed_order(const index_t[::1] indptr, const index_t[::1] indices, index_t last):
    """For CSR or CSC index arrays: -1 if malformed, 0 if unsorted or repeated, 1 if canonical.

    `indptr` is not empty, and `last` is the largest index allowed.
    """
    cdef Py_ssize_t k, lines = indptr.shape[0] - 1, stored = indptr[lines]
    cdef index_t outside = 0, descents = 0
    if indptr[0] != 0 or stored > indices.shape[0]:
        return -1
    for k in range(lines):
        outside |= indptr[k + 1] < indptr[k]
    if outside:
        return -1
    if stored == 0:
        return 1
    with nogil:
        outside = (indices[0] < 0) | (indices[0] > last)
        for k in range(1, stored):
            outside |= (indices[k] < 0) | (indices[k] > last)
            descents += indices[k] <= indices[k - 1]
        # A descent is in order only where a new line starts.
        for k in range(1, lines):
            if 0 < indptr[k] < indptr[k + 1]:
                descents -= indices[indptr[k]] <= indices[indptr[k] - 1]
    return -1 if outside else int(descents == 0)


def evenly_spaced(list columns not None):
    """Vectors as the columns of one read-only view if they lie evenly spaced in one array, else None."""
    if not columns:
        return None
    cdef cnp.ndarray column, first = columns[0]
    cdef char* start = cnp.PyArray_BYTES(first)
    cdef cnp.npy_intp[2] shape = [cnp.PyArray_DIM(first, 0), len(columns)]
    cdef cnp.npy_intp[2] strides = [cnp.PyArray_STRIDE(first, 0), cnp.PyArray_NBYTES(first)]
    cdef Py_ssize_t j
    for j in range(1, shape[1]):
        column = columns[j]
        if j == 1:
            strides[1] = cnp.PyArray_BYTES(column) - start
        if (
            cnp.PyArray_BASE(column) == NULL or cnp.PyArray_BASE(column) != cnp.PyArray_BASE(first)
            or cnp.PyArray_TYPE(column) != cnp.PyArray_TYPE(first) or cnp.PyArray_DIM(column, 0) != shape[0]
            or cnp.PyArray_STRIDE(column, 0) != strides[0]
            or cnp.PyArray_BYTES(column) != start + j * strides[1]
        ):
            return None
    view = cnp.PyArray_New(cnp.ndarray, 2, shape, cnp.PyArray_TYPE(first), strides, start, 0, 0, None)
    cnp.set_array_base(view, first)
    return view


cdef const double* _floats(cnp.ndarray values) except? NULL:
    if values is None or cnp.PyArray_TYPE(values) != cnp.NPY_DOUBLE or not cnp.PyArray_ISCARRAY_RO(values):
        raise TypeError("expected contiguous float64")
    return <double*>cnp.PyArray_DATA(values)


def describe_counts(cnp.ndarray values):
    """The least and greatest of some finite float64 values, and whether all are whole."""
    cdef const double* x = _floats(values)
    cdef double low = INFINITY, high = -INFINITY
    cdef bint whole = True
    cdef Py_ssize_t i
    for i in range(cnp.PyArray_SIZE(values)):
        low = x[i] if x[i] < low else low
        high = x[i] if x[i] > high else high
        if fabs(x[i]) < 4e18:  # larger values are whole, and would overflow the cast
            whole &= <int64_t>x[i] == x[i]
    return low, high, whole


def classes_with_weight(cnp.ndarray y, cnp.ndarray weight):
    """Whether the rows with positive weight hold events, and whether they hold non-events."""
    cdef const double* share = _floats(y)
    cdef const double* w = _floats(weight)
    cdef bint events = False, others = False
    cdef Py_ssize_t i
    for i in range(min(cnp.PyArray_SIZE(y), cnp.PyArray_SIZE(weight))):
        if w[i] > 0:
            events |= share[i] > 0
            others |= share[i] < 1
            if events and others:
                break
    return events, others


def levels_used(const Py_ssize_t[:] codes, Py_ssize_t n_levels):
    """None if every level occurs, which usually shows early; otherwise a mask of those that do."""
    cdef cnp.npy_intp size = n_levels
    cdef cnp.ndarray mask = cnp.PyArray_ZEROS(1, &size, cnp.NPY_BOOL, 0)
    cdef uint8_t* used = <uint8_t*>cnp.PyArray_DATA(mask)
    cdef Py_ssize_t i, found = 0
    for i in range(codes.shape[0]):
        if 0 <= codes[i] < n_levels and not used[codes[i]]:
            used[codes[i]] = 1
            found += 1
            if found == n_levels:
                return None
    return mask


ctypedef struct Entry:
    const Py_ssize_t* positions
    const double* values
    Py_ssize_t position_step, value_step  # 0 where one stands for every row


cdef Entry _entry(cnp.ndarray positions, cnp.ndarray values, Py_ssize_t n) except *:
    if (
        positions is None or not cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(positions), cnp.NPY_INTP)
        or not cnp.PyArray_ISCARRAY_RO(positions) or cnp.PyArray_SIZE(positions) not in (1, n)
        or values is None or cnp.PyArray_SIZE(values) not in (1, n)
    ):
        raise TypeError("expected contiguous positions and values, one or one for each row")
    return Entry(
        <Py_ssize_t*>cnp.PyArray_DATA(positions), _floats(values),
        cnp.PyArray_SIZE(positions) > 1, cnp.PyArray_SIZE(values) > 1,
    )


def scatter(double[::1, :] matrix, cnp.ndarray positions, cnp.ndarray values):
    """Put each row's value in its column. Positions past the last column are skipped."""
    cdef Entry entry = _entry(positions, values, matrix.shape[0])
    cdef Py_ssize_t i, j
    cdef double discarded
    cdef double* cell
    with nogil:
        for i in range(matrix.shape[0]):
            j = entry.positions[i * entry.position_step]
            cell = &matrix[i, j] if <size_t>j < <size_t>matrix.shape[1] else &discarded
            cell[0] = entry.values[i * entry.value_step]


def fill_compressed(list entries not None, Py_ssize_t width, double[::1] data, index_t[::1] indices,
                    index_t[::1] indptr):
    """Write (positions, values) pairs row by row as CSR, without zeros or positions past `width`."""
    cdef Py_ssize_t i, j, k, stored = 0, n = indptr.shape[0] - 1, count = len(entries)
    cdef double value
    if min(data.shape[0], indices.shape[0]) < n * count:
        raise ValueError("no room for the entries")
    cdef cnp.ndarray memory = cnp.PyArray_EMPTY(1, [count * sizeof(Entry)], cnp.NPY_UINT8, 0)
    cdef Entry* table = <Entry*>cnp.PyArray_DATA(memory)
    for k in range(count):
        table[k] = _entry(entries[k][0], entries[k][1], n)
    with nogil:
        indptr[0] = 0
        for i in range(n):
            for k in range(count):
                j = table[k].positions[i * table[k].position_step]
                value = table[k].values[i * table[k].value_step]
                data[stored], indices[stored] = value, <index_t>j
                stored += (j < width) & (value != 0)
            indptr[i + 1] = <index_t>stored
    return stored
