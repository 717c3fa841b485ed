"""The penalised fit along a run of lambdas, by proximal Newton steps on a screened set of columns.

The objective is loss + lambda * sum(l1 |b| + l2 b^2 / 2), in the columns of the working copy. A fit has
converged when each column's KKT violation is within its allowance.
"""

import numpy as np

from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport int8_t, int32_t
from libc.string cimport memcpy

from mislogit._core.columns cimport PANEL, ColumnKernels, Columns, Store, share_out, take
from mislogit._core.kernels cimport LOGIT, link_kernels, tile_kernels
from mislogit._core.quadratic cimport Coordinate, GramModel, Quadratic, RowModel
from mislogit._core.simd cimport active_path

cdef enum:
    SLAB = 2048  # rows in one thread's item
    BLOCK = 256  # rows in one call of the link
    MAX_STEPS = 300
    MAX_HALVINGS = 30
    MAX_ROUNDS = 20
    MAX_GRAM = 2048  # columns
    GRAM_HEIGHT = 8  # a Gram matrix pays while the columns have this many entries for each one of them

cdef double NEAR = 0.97  # a zero coefficient joins the working set at this share of its threshold
cdef double LEAST_ALLOWANCE = 1e-14  # the rounding error of a gradient
cdef double LEAST_VARIANCE = 1e-12

ctypedef struct Rows:
    const Store* store
    const ColumnKernels* kernels
    const int32_t* active  # NULL when `eta` is up to date
    Py_ssize_t n_active
    const double* coef
    double intercept
    double* y
    double* weight
    double* offset
    double* eta  # without the intercept
    double* residual
    double* variance
    double* sums  # the loss, the residual and the variance of each slab


cdef void evaluate_slabs(void* address, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Rows* rows = <Rows*>address
    cdef double eta[BLOCK]
    cdef double loglik[BLOCK]
    cdef double expected[BLOCK]
    cdef double skew[BLOCK]
    cdef double ones[BLOCK]
    cdef Py_ssize_t slab, top, count, i, end = min(last * SLAB, rows.store.stride)
    cdef int path = active_path()
    cdef double* sums
    if rows.active != NULL:
        memcpy(rows.eta + first * SLAB, rows.offset + first * SLAB, (end - first * SLAB) * sizeof(double))
        rows.kernels.combine(rows.store, rows.active, rows.n_active, rows.coef, first * SLAB, end, rows.eta)
    for i in range(BLOCK):
        ones[i] = 1
    for slab in range(first, last):
        sums, top = rows.sums + 3 * slab, slab * SLAB
        sums[0] = sums[1] = sums[2] = 0
        while top < min(end, (slab + 1) * SLAB):
            count = min(BLOCK, end - top)
            for i in range(count):
                eta[i] = rows.eta[top + i] + rows.intercept
            link_kernels(path).terms(LOGIT, count, eta, rows.y + top, rows.weight + top, loglik,
                                     rows.residual + top, rows.variance + top, expected, skew)
            tile_kernels(path).add(count, LEAST_VARIANCE, rows.weight + top, rows.variance + top)
            sums[0] -= tile_kernels(path).dot(count, loglik, ones)
            sums[1] += tile_kernels(path).dot(count, rows.residual + top, ones)
            sums[2] += tile_kernels(path).dot(count, rows.variance + top, ones)
            top += count


cdef class Solver:
    """The state of one path. `coef`, `previous` (the fit before it) and `intercept` may be set between runs.

    `weight` sums to 1. A column's allowance is its `slack` times the allowance of the lambda.
    """

    cdef list owner
    cdef Columns X
    cdef Rows rows
    cdef RowModel exact
    cdef GramModel stale
    cdef readonly object coef, previous
    cdef public double intercept
    cdef double[::1] b, before
    cdef const double[::1] l1, l2, slack
    cdef bint centred
    cdef int threads
    cdef double loss, total_variance, least_slack, wasted, damping
    cdef const int32_t* screened
    cdef Py_ssize_t n_screened
    cdef int32_t* listed
    cdef Coordinate* working
    cdef double* gradient
    cdef void* narrowed
    cdef void* residuals  # a panel: one for each lambda of the last run

    def __init__(self, Columns X, y, weight, offset, l1, l2, slack, bint centred, int threads, poll):
        cdef Py_ssize_t stride = X.store.stride
        self.owner = []
        self.X, self.l1, self.l2, self.slack = X, l1, l2, slack
        self.centred, self.threads, self.least_slack = centred, threads, np.min(slack)
        self.b = self.coef = np.zeros(X.p)
        self.before = self.previous = np.zeros(X.p)
        self.rows.store, self.rows.kernels, self.rows.coef = &X.store, X.kernels, &self.b[0]
        self.rows.y, self.rows.weight = self.vector(y), self.vector(weight)
        self.rows.offset, self.rows.eta = self.vector(offset), self.vector(None)
        self.rows.residual, self.rows.variance = self.vector(None), self.vector(None)
        self.rows.sums = <double*>take(self.owner, 3 * (stride // SLAB + 1), sizeof(double))
        self.listed = <int32_t*>take(self.owner, X.p, sizeof(int32_t))
        self.gradient = <double*>take(self.owner, X.p, sizeof(double))
        self.narrowed = take(self.owner, stride, X.itemsize)
        self.residuals = take(self.owner, stride * PANEL, X.itemsize)
        self.exact = RowModel(X, centred, threads, poll)
        self.stale = GramModel(X, centred, threads, poll, min(X.p, int(X.height / GRAM_HEIGHT), MAX_GRAM))

    cdef double* vector(self, const double[::1] values) except NULL:
        cdef double* padded = <double*>take(self.owner, self.X.store.stride, sizeof(double))
        if values is not None:
            memcpy(padded, &values[0], self.X.n * sizeof(double))
        return padded

    cdef int evaluate(self, double allowance) except -1 nogil:
        """The loss, residuals and variances at `b`, with the intercept at its optimum."""
        cdef Py_ssize_t k, _, count = 0, stride = self.X.store.stride, slabs = (stride + SLAB - 1) // SLAB
        cdef double score, step, low = -INFINITY, high = INFINITY, reach = 2
        for k in range(self.n_screened):
            self.listed[count] = self.screened[k]
            count += self.b[self.screened[k]] != 0
        self.rows.active, self.rows.n_active = self.listed, count
        if self.X.sparse:  # a sparse column cannot be cut by rows
            memcpy(self.rows.eta, self.rows.offset, stride * sizeof(double))
            self.X.kernels.combine(&self.X.store, self.listed, count, &self.b[0], 0, stride, self.rows.eta)
            self.rows.active, count = NULL, 0
        for _ in range(MAX_STEPS):
            self.rows.intercept = self.intercept
            share_out(evaluate_slabs, &self.rows, slabs, stride * (count + 30.0), self.threads)
            self.rows.active, count = NULL, 0
            self.loss = score = self.total_variance = 0
            for k in range(slabs):
                self.loss += self.rows.sums[3 * k]
                score += self.rows.sums[3 * k + 1]
                self.total_variance += self.rows.sums[3 * k + 2]
            step = score / self.total_variance if self.centred else 0
            if fabs(step) < 1e-3 and step * score <= max(2e-3 * allowance * self.least_slack, 1e-18):
                # A step this small can be taken to first order.
                tile_kernels(active_path()).add(stride, -step, self.rows.variance, self.rows.residual)
                self.loss -= 0.5 * step * score
                self.intercept += step
                break
            low, high = (self.intercept, high) if score > 0 else (low, self.intercept)
            if fabs(step) > reach:
                step, reach = copysign(reach, step), 2 * reach
            self.intercept = self.intercept + step if low < self.intercept + step < high else (low + high) / 2
        return self.exact.spend((self.n_screened + self.rows.n_active) * self.X.height + 30 * stride)

    cdef void damp(self) noexcept nogil:
        """A row far on the wrong side has slope but no curvature, which sends a Newton step too far."""
        cdef Py_ssize_t i
        self.total_variance = 0
        for i in range(self.X.n):
            self.rows.variance[i] = max(self.rows.variance[i], self.damping * fabs(self.rows.residual[i]))
            self.total_variance += self.rows.variance[i]

    cdef void differentiate(self) noexcept nogil:
        self.X.dots(self.screened, self.n_screened, self.rows.residual, self.gradient, self.threads)

    cdef Py_ssize_t gather(self, double lam, double allowance, double near) noexcept nogil:
        """Fill `working` and `listed`. Returns their length, or 0 if the fit has converged."""
        cdef Py_ssize_t k, count = 0
        cdef int32_t j
        cdef bint violated = False
        cdef double b, g, violation
        cdef Coordinate* c
        for k in range(self.n_screened):
            j = self.listed[count] = self.screened[k]
            count += (self.b[j] != 0) | (fabs(self.gradient[j]) >= near * lam * self.l1[j])
        for k in range(count):
            j, c = self.listed[k], self.working + k
            b, g = self.b[j], self.gradient[j]
            c.column, c.coef, c.gradient, c.l1, c.l2 = j, b, g, lam * self.l1[j], lam * self.l2[j]
            c.allowance = max(allowance * self.slack[j], LEAST_ALLOWANCE)
            violation = fabs(g - c.l2 * b - copysign(c.l1, b)) if b != 0 else fabs(g) - c.l1
            violated |= not violation <= c.allowance
        return count if violated else 0

    cdef int update_gram(self, Py_ssize_t count) except -1 nogil:
        """Make the stale model hold the working set, and renew it once its staleness has cost as much."""
        cdef int32_t group[PANEL]
        cdef Py_ssize_t k, missing = 0, size = 0, best
        cdef int32_t j
        for k in range(count):
            missing += self.stale.slots[self.listed[k]] == 0
        if self.wasted > 1 or self.stale.size + missing > self.stale.capacity:
            self.stale.forget()
        if self.stale.size == 0:
            self.stale.set_weights(self.rows.variance, self.total_variance)
            self.wasted = 0
        for k in range(count):
            if self.stale.slots[self.listed[k]] == 0:
                group[size], self.stale.slots[self.listed[k]] = self.listed[k], -1
                size += 1
            if size == PANEL:
                self.stale.admit(group, size)
                size = 0
        # A panel costs the same however full it is, so the columns likeliest to come next fill it.
        while 0 < size < min(PANEL, self.stale.capacity - self.stale.size):
            best = -1
            for k in range(self.n_screened):
                j = self.screened[k]
                if self.stale.slots[j] == 0 and (
                    best < 0
                    or fabs(self.gradient[j]) * self.l1[best] > fabs(self.gradient[best]) * self.l1[j]
                ):
                    best = j
            if best < 0:
                break
            group[size], self.stale.slots[best] = best, -1
            size += 1
        return self.stale.admit(group, size) if size else 0

    cdef int propose(self, Quadratic model, double momentum, Py_ssize_t step) except -1 nogil:
        """Minimise the model, from a start that carries on the last move along the path."""
        cdef Py_ssize_t k
        cdef Coordinate* c
        cdef double guess
        for k in range(model.count if momentum and not step else 0):
            c = self.working + k
            if c.coef != 0:
                guess = c.coef + momentum * (c.coef - self.before[c.column])
                guess = guess if guess * c.coef > 0 else 0
                model.move(&model.image, k, guess - c.coef)
                c.coef = guess
        return model.minimise(min(3 + step, MAX_ROUNDS))  # an early model is not worth solving at any cost

    cdef double penalty(self, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t k
        cdef double b, total = 0
        for k in range(count):
            b = self.b[self.working[k].column]
            total += self.working[k].l1 * fabs(b) + 0.5 * self.working[k].l2 * b * b
        return total

    cdef int advance(self, Py_ssize_t count, double shift, double allowance) except -1 nogil:
        """Move toward the proposal until the objective falls. Returns the number of halvings."""
        cdef Py_ssize_t k
        cdef int halvings
        cdef Coordinate* c
        cdef double length = 1, intercept = self.intercept
        cdef double objective = self.loss + self.penalty(count)
        cdef double ceiling = objective * (1 + 1e-13) + 1e-6 * allowance * self.least_slack  # with its noise
        for k in range(count):  # the model is done with `mean`, which now keeps the starting point
            self.working[k].mean = self.b[self.working[k].column]
        for halvings in range(MAX_HALVINGS + 1):
            for k in range(count):
                c = self.working + k
                self.b[c.column] = c.mean + length * (c.coef - c.mean) if halvings else c.coef
            self.intercept = intercept - length * shift
            self.evaluate(allowance)
            if self.loss + self.penalty(count) <= ceiling:
                break
            length = length / 2 if halvings < MAX_HALVINGS - 1 else 0
        self.differentiate()
        return halvings

    cdef int solve(self, double lam, double allowance, double momentum) except -1 nogil:
        """Returns whether the fit converged."""
        cdef Py_ssize_t step, count, k
        cdef double shift
        cdef bint halved
        for step in range(MAX_STEPS):
            count = self.gather(lam, allowance, NEAR if step else 1)
            if count and self.damping:
                self.damp()
            if count > self.stale.capacity:
                self.exact.wary |= step > 2
                self.exact.expand(self.listed, count, self.rows.variance, self.total_variance)
                self.propose(self.exact, momentum, step)
                shift = self.exact.image.shift
            elif count:
                if step:  # in units of the cost of a new H
                    self.wasted += (count + self.n_screened + 30.0) / (count * (count / 5.0 + 4))
                self.update_gram(count)
                self.stale.expand(count, self.total_variance)
                self.propose(self.stale, momentum, step)
                shift = self.stale.image.shift
            for k in range(0 if step else self.n_screened):
                self.before[self.screened[k]] = self.b[self.screened[k]]
            if not count:
                return True
            halved = self.advance(count, shift, allowance) > 0
            if halved or step % 8 == 7:
                self.wasted = INFINITY
            if halved:
                self.damping = min(4 * self.damping + 0.01, 1.0)
            else:
                self.damping = self.damping / 2 if self.damping > 1e-4 else 0
        return False

    def run(self, const int32_t[::1] screened, const double[::1] lambdas, const double[::1] allowances,
            const double[::1] momenta, double least_loss, Py_ssize_t most_active):
        """Fit each lambda with the columns outside `screened` held at 0. `check` can follow up to PANEL.

        Stops after a fit that passes `least_loss` or `most_active`, and before one that does not converge.
        Returns, for each fit: the screened coefficients, the intercept and the loss.
        """
        cdef Py_ssize_t k, done = 0, count = lambdas.shape[0]
        results = np.empty((count, screened.shape[0])), np.empty(count), np.empty(count)
        cdef double[:, ::1] coefs = results[0]
        cdef double[::1] intercepts = results[1], losses = results[2]
        scratch = []
        self.n_screened = screened.shape[0]
        self.working = <Coordinate*>take(scratch, self.n_screened, sizeof(Coordinate))
        self.exact.working = self.stale.working = self.working
        self.screened = &screened[0] if self.n_screened else NULL
        with nogil:
            self.evaluate(allowances[0])
            self.differentiate()
            while done < count and self.solve(lambdas[done], allowances[done], momenta[done]):
                for k in range(self.n_screened):
                    coefs[done, k] = self.b[screened[k]]
                intercepts[done], losses[done] = self.intercept, self.loss
                if done < PANEL:
                    self.X.kernels.narrow(&self.X.store, self.rows.residual, self.narrowed)
                    self.X.kernels.place(&self.X.store, self.narrowed, done, self.residuals)
                done += 1
                if self.loss < least_loss or self.rows.n_active > most_active:
                    break
        return tuple(result[:done] for result in results)

    def check(self, const int32_t[::1] columns, const double[::1] lambdas, const double[::1] allowances):
        """The gradient of `columns` at each fit of the last run, all from one pass over them.

        Returns the gradients, and for each column the first fit at which a zero coefficient would violate
        its KKT condition, or PANEL.
        """
        results = np.empty((columns.shape[0], PANEL)), np.empty(columns.shape[0], np.int8)
        cdef double[:, ::1] gradients = results[0]
        cdef int8_t[::1] first = results[1]
        cdef Py_ssize_t k, v
        cdef double l1, slack
        cdef int8_t found
        with nogil:
            self.X.cross(&columns[0], columns.shape[0], self.residuals, &gradients[0, 0], self.threads)
            for k in range(columns.shape[0]):
                l1, slack, found = self.l1[columns[k]], self.slack[columns[k]], PANEL
                for v in range(lambdas.shape[0] - 1, -1, -1):
                    if fabs(gradients[k, v]) > lambdas[v] * l1 + 0.8 * allowances[v] * slack:
                        found = v
                first[k] = found
        return results
