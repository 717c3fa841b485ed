ctypedef void (*Task)(void* job, int member) noexcept nogil

cdef void run_team(Task task, void* job, int members) noexcept nogil
