"""The choice of instruction set."""

cdef extern from "simd/cpu.h":
    int best_path()

cdef tuple NAMES = ("baseline", "avx2", "avx512")
cdef int path = best_path()


cdef int active_path() noexcept nogil:
    return path


def available():
    """The paths that this processor runs, slowest first."""
    return NAMES[:best_path() + 1]


def active():
    return NAMES[path]


def use(name):
    """Force a path on later calls, so that tests can compare them."""
    global path
    path = available().index(name)
