"""The middle of a sandwich covariance, and Satterthwaite's degrees of freedom, in one pass.

Each person is a unit, so a row with counts contributes its events and its non-events apart.
"""

from libc.math cimport fabs

from mislogit._core.kernels cimport MOMENT_COLUMNS
from mislogit._core.likelihood cimport Likelihood
from mislogit._core.linalg cimport mirror_upper
from mislogit._core.memory cimport borrow, new_matrix, new_vector
from mislogit._core.sweep cimport Worker


cdef inline double inflation(double leverage, int power) noexcept nogil:
    cdef double factor = 1 / max(1 - leverage, 1e-8)
    return factor if power == 1 else factor * factor


cdef void visit_block(void* address, Worker* worker) noexcept nogil:
    cdef Job* job = <Job*>address
    cdef Py_ssize_t i, start = worker.block.start, rows = worker.block.rows
    cdef Py_ssize_t k = (<Likelihood>job.likelihood).k
    cdef const double* y = (<Likelihood>job.likelihood).y + start
    cdef const double* weight = (<Likelihood>job.likelihood).weights(worker)
    cdef const double* sampling = (<Likelihood>job.likelihood).sweep.ones
    cdef double* eta = (<Likelihood>job.likelihood).predictor(worker, job.theta)
    cdef double* score1 = worker.buffers[1]
    cdef double* score0 = worker.buffers[2]
    cdef double* observed1 = worker.buffers[3]
    cdef double* observed0 = worker.buffers[4]
    cdef double* variance = worker.buffers[5]
    cdef double* meat = worker.buffers[6]
    cdef double* second = worker.buffers[7]
    cdef double* fourth = worker.buffers[8]
    cdef double* moments = worker.sums + k * k
    if job.sampling != NULL:
        sampling = job.sampling + start
    (<Likelihood>job.likelihood).links.outcomes(
        (<Likelihood>job.likelihood).link, rows, eta, score1, score0, observed1, observed0)
    for i in range(rows, worker.block.padded):
        meat[i] = second[i] = fourth[i] = 0

    if job.mixing != NULL:
        # A squared score has this mean and this variance if the model holds.
        for i in range(rows):
            second[i] = weight[i] * sampling[i] * score1[i] * score0[i]
        for i in range(rows):
            fourth[i] = second[i] * (sampling[i] * (score1[i] - score0[i])) ** 2
        (<Likelihood>job.likelihood).design.moments(
            &worker.block, job.mixing, second, fourth, moments, moments + k + MOMENT_COLUMNS)
    if job.adjustment != NULL:
        for i in range(rows):
            score1[i] += job.adjustment[start + i]
            score0[i] -= job.adjustment[start + i]
    for i in range(rows):
        score1[i] = score1[i] * score1[i] * y[i]
        score0[i] = score0[i] * score0[i] * (1 - y[i])
    if job.power:
        (<Likelihood>job.likelihood).design.quadratic(&worker.block, job.form, variance)
        # A fraction of a person has that fraction of the leverage.
        for i in range(rows):
            variance[i] *= min(weight[i], sampling[i])
        for i in range(rows):
            score1[i] *= inflation(observed1[i] * variance[i], job.power)
        for i in range(rows):
            score0[i] *= inflation(observed0[i] * variance[i], job.power)
    for i in range(rows):
        meat[i] = weight[i] * sampling[i] * (score1[i] + score0[i])
    (<Likelihood>job.likelihood).design.gram(&worker.block, meat, worker.sums)


cdef int sum_meat(Job* job) except -1 nogil:
    """Leave the meat in the sweep's sums, and after it the second and the fourth moments."""
    cdef Py_ssize_t k = (<Likelihood>job.likelihood).k
    if job.power:
        (<Likelihood>job.likelihood).design.prepare_form(<double*>job.form)
    (<Likelihood>job.likelihood).sweep.run(visit_block, job, k * k + 2 * (k + MOMENT_COLUMNS), 2 + job.power)
    mirror_upper((<Likelihood>job.likelihood).sweep.sums, k)
    return 0


cdef object in_unit_columns(matrix, Py_ssize_t k):
    """Degrees of freedom have no units, and in the user's the fourth powers could overflow."""
    result = new_matrix(borrow(matrix, k * k), k, k)
    cdef double* values = borrow(result, k * k)
    cdef Py_ssize_t i, j
    cdef double largest
    for j in range(k):
        largest = 1e-300
        for i in range(k):
            largest = max(largest, fabs(values[i * k + j]))
        for i in range(k):
            values[i * k + j] /= largest
    return result


def sandwich_meat(Likelihood likelihood not None, theta, root, int power, sampling=None, mixing=None,
                  adjustment=None, bint apart=False):
    """The sum of score products, each over (1 - leverage)^power, and the degrees of freedom or None.

    The bread is root @ root.T. Column j of `mixing` turns a score into its effect on estimate j.
    `adjustment` is added to the score of each person in a row. With `apart`, the degrees of freedom come
    as the two rows of moments that they are made of, which add up over parts of the data.
    """
    cdef Py_ssize_t j, n = likelihood.design.n, k = likelihood.k
    form = new_matrix(borrow(root, k * k), k, k) if power else None
    if mixing is not None:
        mixing = likelihood.design.prepare_mixing(in_unit_columns(mixing, k))
    cdef const double* mixed = borrow(mixing, 0 if mixing is None else mixing.size)
    cdef Job job = Job(<void*>likelihood, borrow(theta, k), borrow(form, k * k), mixed, borrow(sampling, n),
                       borrow(adjustment, n), power)
    cdef double* sums = likelihood.sweep.sums
    with nogil:
        sum_meat(&job)
    if mixing is None:
        return new_matrix(sums, k, k), None
    cdef double* second = sums + k * k
    cdef double* fourth = second + k + MOMENT_COLUMNS
    if apart:
        return new_matrix(sums, k, k), new_matrix(second, 2, k + MOMENT_COLUMNS)[:, :k]
    for j in range(k):
        second[j] = degrees_of_freedom(second[j], fourth[j])
    return new_matrix(sums, k, k), new_vector(second, k)
