"""One pass over a design's blocks, on several threads when the work pays for them."""

from libc.string cimport memset

from mislogit._core.kernels cimport MAX_ROWS, MOMENT_COLUMNS
from mislogit._core.memory cimport zeros
from mislogit._core.team cimport run_team

from mislogit._core.interrupt import poll

cdef double CYCLES_A_THREAD = 3e5  # a few times what it costs to start one
cdef double CYCLES_A_LEG = 5e8  # of a long pass, between two looks for Ctrl-C
cdef double SUMS_BYTES = 2.0 ** 29  # what threads past the second may take for their own Gram matrices


cdef int pause() except -1 with gil:
    poll()
    return 0


cdef void work_as_member(void* sweep, int member) noexcept nogil:
    (<Sweep>sweep).work(member)


cdef class Sweep:
    """Workspace for passes over `design`. It serves one caller at a time."""

    def __init__(self, Design design not None, int threads=1):
        cdef Py_ssize_t member, i, k = design.k
        cdef Py_ssize_t sums = (k + 2) * k + 2 * MOMENT_COLUMNS
        cdef double cycles = design.n * (design.pass_cost + 2 * design.gram_cost)
        cdef Worker* worker
        cdef double* scratch
        self.design, self.every, self.owner = design, 1, []
        self.threads = <int>max(1, min(threads, cycles / CYCLES_A_THREAD, 2 + SUMS_BYTES / (8 * sums)))
        self.ones = zeros(self.owner, MAX_ROWS + self.threads * (sizeof(Worker) // sizeof(double) + 1))
        self.workers = <Worker*>(self.ones + MAX_ROWS)
        for i in range(MAX_ROWS):
            self.ones[i] = 1
        for member in range(self.threads):
            worker = self.workers + member
            design.allocate(&worker.block, self.owner)
            scratch = zeros(self.owner, ROW_BUFFERS * (MAX_ROWS + 8) + k + sums)
            for i in range(ROW_BUFFERS):
                worker.buffers[i] = scratch + i * (MAX_ROWS + 8)
            worker.peaks = scratch + ROW_BUFFERS * (MAX_ROWS + 8)
            worker.sums = worker.peaks + k
        self.sums, self.peaks = self.workers.sums, self.workers.peaks

    cdef Py_ssize_t run(self, Visit visit, void* job, Py_ssize_t length, double grams) except -1 nogil:
        """Visit one block in `every`, and leave the workers' first `length` sums, added up, in `sums`.

        A visit costs about `grams` Gram matrices; at 0 it may only multiply and correlate.
        Returns the number of rows visited.
        """
        cdef Py_ssize_t member, j, n = self.design.n
        cdef double cycles = n * (self.design.pass_cost + grams * self.design.gram_cost) / self.every
        self.visit, self.job, self.length, self.light = visit, job, length, grams == 0
        self.block_rows = MAX_ROWS if grams or self.every > 1 or n <= MAX_ROWS else self.design.light_rows
        self.visits = (n - 1) // (self.block_rows * self.every) + 1
        self.members = <int>max(1, min(self.threads, self.visits, cycles / CYCLES_A_THREAD))
        self.legs = <Py_ssize_t>min(self.visits // self.members, cycles / self.members / CYCLES_A_LEG) or 1
        self.leg = 0
        while self.leg < self.legs:
            if 2 * cycles > CYCLES_A_LEG:
                pause()
            run_team(work_as_member, <void*>self, self.members)
            self.leg += 1
        for member in range(1, self.members):
            self.design.kernels.add(length, 1, self.workers[member].sums, self.sums)
            for j in range(self.design.k):
                self.peaks[j] = max(self.peaks[j], self.workers[member].peaks[j])
        j = (self.visits - 1) * self.block_rows
        return j + min(self.block_rows, n - j * self.every)

    cdef void work(self, int member) noexcept nogil:
        # Fixed shares, so that a repeated run adds in the same order.
        cdef Worker* worker = self.workers + member
        cdef Py_ssize_t index, start
        cdef Py_ssize_t part = member * self.legs + self.leg, parts = self.members * self.legs
        if self.leg == 0:
            memset(worker.sums, 0, self.length * sizeof(double))
        for index in range(self.visits * part // parts, self.visits * (part + 1) // parts):
            start = index * self.block_rows * self.every
            self.design.load(&worker.block, start, min(self.block_rows, self.design.n - start), self.light)
            self.visit(self.job, worker)

    cdef void forget(self) noexcept nogil:
        """Drop what is remembered of the design's values."""
        cdef int member
        for member in range(self.threads):
            self.workers[member].block.rows = 0
            memset(self.workers[member].peaks, 0, self.design.k * sizeof(double))
