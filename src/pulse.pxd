cdef struct Pulse:
    double steps  # since the last report
    void* report  # a borrowed Python callable, which takes the steps and may raise to stop the search


cdef int beat(Pulse* pulse, double steps) except -1 nogil
