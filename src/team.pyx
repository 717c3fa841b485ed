"""Threads for the length of one call, started without the GIL. None is left to hang after `fork`."""

from libc.stdlib cimport calloc, free

# Python's own portable threads and locks, which need no thread state.
cdef extern from "pythread.h" nogil:
    ctypedef void* PyThread_type_lock
    unsigned long PyThread_start_new_thread(void (*)(void*) noexcept nogil, void*)
    PyThread_type_lock PyThread_allocate_lock()
    void PyThread_free_lock(PyThread_type_lock)
    int PyThread_acquire_lock(PyThread_type_lock, int wait)
    void PyThread_release_lock(PyThread_type_lock)

cdef enum:
    SPINS = 4000  # about 0.1 ms, which is what it costs to sleep and be woken

ctypedef struct Member:
    Task task
    void* job
    int number
    PyThread_type_lock running


cdef void serve(void* address) noexcept nogil:
    cdef Member* member = <Member*>address
    member.task(member.job, member.number)
    PyThread_release_lock(member.running)


cdef bint start(Member* member) noexcept nogil:
    member.running = PyThread_allocate_lock()
    if member.running == NULL:
        return False
    PyThread_acquire_lock(member.running, True)
    if PyThread_start_new_thread(serve, member) != <unsigned long>-1:
        return True
    PyThread_release_lock(member.running)
    return False


cdef void join(Member* member) noexcept nogil:
    cdef int spins = 0
    if member.running != NULL:
        while not PyThread_acquire_lock(member.running, spins == SPINS):
            spins += 1
        PyThread_release_lock(member.running)
        PyThread_free_lock(member.running)


cdef void run_team(Task task, void* job, int members) noexcept nogil:
    """Run task(job, 0), ..., task(job, members - 1) at once. The caller takes any that gets no thread."""
    cdef Member* team = <Member*>calloc(members, sizeof(Member)) if members > 1 else NULL
    cdef int number
    for number in range(1, members):
        if team != NULL:
            team[number] = Member(task, job, number, NULL)
        if team == NULL or not start(team + number):
            task(job, number)
    task(job, 0)
    if team != NULL:
        for number in range(1, members):
            join(team + number)
        free(team)
