cdef enum:
    MAX_UNKNOWNS = 6

# Fills in the residuals at a point, and returns False where it cannot.
ctypedef bint (*Residuals)(void* context, const double* x, double* out) noexcept nogil

cdef bint find_root(Residuals residuals, void* context, double* x, int size, double tol) noexcept nogil
