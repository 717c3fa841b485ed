from mislogit._core.directions cimport Direction


# What a row, or a set of rows, pays on each side of a cut.
cdef struct Cost:
    double above
    double below


cdef struct Plane:
    const double* u
    const double* v
    const double* u_noise
    const double* v_noise


cdef class Pencil:
    cdef Py_ssize_t rows
    cdef int buckets
    cdef bint free_on_cut
    cdef int[::1] slots
    cdef unsigned char[::1] is_open
    cdef double[:, ::1] sums
    cdef double[::1] floors
    cdef double[:, ::1] storage

    # The rows through which the cheapest cuts of the last sweep pass, in order of angle, and whether the
    # cut stays cheapest on turning further.
    cdef Py_ssize_t n_hits
    cdef Py_ssize_t[::1] hits
    cdef unsigned char[::1] stays_cheapest

    cdef double sweep(self, Plane plane, const Cost* costs, double limit) noexcept nogil
    cdef void fill_buckets(self, Plane plane, const Cost* costs) noexcept nogil
    cdef double sweep_open_buckets(
        self, Plane plane, const Cost* costs, Cost total, double limit
    ) noexcept nogil
