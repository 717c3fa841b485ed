# The sum of weights[i] * f(nodes[i]) stands for an integral of f.
ctypedef struct Rule:
    Py_ssize_t count, room
    double* nodes
    double* weights


cdef int reserve(Rule* rule, Py_ssize_t room, list owner) except -1
cdef bint normal_rule(Rule* rule, double scale, double reach) noexcept nogil
cdef double stretch(double t) noexcept nogil
cdef bint stretched_rule(Rule* rule, double low, double high, double step) noexcept nogil
