"""Long searches call back into Python now and then, for the progress bar and Ctrl-C."""

cdef double STEPS_PER_REPORT = 1e7


cdef int beat(Pulse* pulse, double steps) except -1 nogil:
    pulse.steps += steps
    if pulse.steps >= STEPS_PER_REPORT:
        with gil:
            (<object>pulse.report)(pulse.steps)
        pulse.steps = 0
    return 0
