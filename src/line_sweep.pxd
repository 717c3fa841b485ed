from mislogit._core.pulse cimport Pulse

cdef enum:
    NO_CUT = 1 << 29  # beyond any sum of signs, and two of them still fit an int


# Consecutive points, in order of x, whose residuals have known signs.
cdef struct Run:
    int positive
    int negative
    int low  # the extremes of the running sum of signs, over the places where a cut may fall
    int high


# A point whose sign is still open, and the settled points between it and the next such point.
cdef struct Item:
    double x
    double y
    int weight
    int point
    Run after


cdef struct Chain:
    Run head
    Item* items
    Py_ssize_t count


# The lines c0 + c1 x + c2 y = 0 with each c within `half` of `centre`. On the axis `face`, c is 1 or -1.
cdef struct Box:
    double centre[3]
    double half[3]
    int face


cdef inline Run join(Run left, Run right) noexcept nogil:
    cdef int total = left.positive - left.negative
    return Run(
        left.positive + right.positive, left.negative + right.negative,
        min(left.low, total + right.low), max(left.high, total + right.high),
    )


cdef inline Run with_sign(const Item* item, int sign) noexcept nogil:
    return join(Run(item.weight * (sign > 0), item.weight * (sign < 0), NO_CUT, -NO_CUT), item.after)


cdef inline int depth_of(Run run, int rows) noexcept nogil:
    return rows + min(run.low - run.positive, -run.high - run.negative)


cdef class LineSweep:
    cdef int rows
    cdef readonly int best
    cdef bint allow_flat
    cdef const double[::1] x_noise, y_noise
    cdef long long[:, ::1] ties
    cdef Py_ssize_t n_ties, most_ties
    cdef int[:, ::1] tree
    cdef double[:, ::1] storage
    cdef object report
    cdef Pulse pulse

    cdef void raise_best(self, int depth) noexcept nogil
    cdef int record(self, int depth, int first, int last, long long pairs) except -1 nogil
    cdef int turn_about(self, Chain chain, Py_ssize_t pivot, const Box* box) except -1 nogil
