cdef int active_path() noexcept nogil
