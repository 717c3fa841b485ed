"""Adaptive quadrature for a response function of a normal or Student t variable.

Each panel has a Gauss-Lobatto rule. Its nodes include both ends, so no jump can hide beside an edge, and
the last Legendre coefficients of the values on it say how far they are from a polynomial.
"""

from libc.math cimport INFINITY, M_PI, cos, exp, fabs, isinf, lgamma, log, log1p, pow, sqrt
from libc.string cimport memset

from mislogit._core.kernels cimport LOGIT, link_kernels
from mislogit._core.memory cimport borrow, new_matrix, new_vector
from mislogit._core.simd cimport active_path

cdef enum:
    NODES = 16
    CHECKS = 3
    FEW_PANELS = 64
    MAX_PANELS = 32768
    MAX_ROUNDS = 100

ctypedef struct Panel:
    double low, high, mass, events, entropy
    double response_error, entropy_error, curve_error
    double pending  # 1 until its nodes are filled

cdef double EPSILON = 2.220446049250313e-16
cdef double TOLERANCE = 1e-12  # of one panel, as a share of the rarer outcome's probability
cdef double ENTROPY_SLACK = 100

cdef double ABSCISSAS[NODES]
cdef double WEIGHTS[NODES]
cdef double LAST_COEFFICIENTS[CHECKS][NODES]

DENSITY_EDGES = (1.0, 2.0, 3.0, 4.5, 6.5, 9.0, 12.0)
RESPONSE_EDGES = (1.0, 2.0, 3.0, 4.5, 6.5, 10.0, 15.0, 24.0, 40.0)


cdef void tabulate() noexcept:
    cdef double[NODES] legendre
    cdef double x
    cdef int i, k, last = NODES - 1
    for i in range(NODES):
        x = -cos(M_PI * i / last)
        for _ in range(30):
            legendre[0], legendre[1] = 1, x
            for k in range(2, NODES):
                legendre[k] = ((2 * k - 1) * x * legendre[k - 1] - (k - 1) * legendre[k - 2]) / k
            x -= (x * legendre[last] - legendre[last - 1]) / (NODES * legendre[last])
        ABSCISSAS[i], WEIGHTS[i] = x, 2 / (last * NODES * legendre[last] * legendre[last])
        for k in range(CHECKS):
            LAST_COEFFICIENTS[k][i] = (last - k + 0.5) * WEIGHTS[i] * legendre[last - k]


tabulate()


cdef double roughness(const double* values) noexcept nogil:
    """0 where rounding would explain it."""
    cdef double coefficient, total = 0
    cdef int i, k
    for k in range(CHECKS):
        coefficient = 0
        for i in range(NODES):
            coefficient += LAST_COEFFICIENTS[k][i] * (values[i] - values[0])
        total += fabs(coefficient)
    return total if total > 8 * EPSILON * fabs(values[0]) else 0


cdef double entropy_of(double q) noexcept nogil:
    if not 0 < q < 1:
        return 0
    # log1p would cost three times as much.
    return -q * log(q) + (q * (1 - q / 2) if q < 1e-6 else (q - 1) * log(1 - q))


cpdef double density_at_zero(double df) noexcept:
    if df > 1000:  # where the two log-gammas would cancel
        return exp(-1 / (4 * df) + 1 / (24 * df * df * df)) / sqrt(2 * M_PI)
    return exp(lgamma((df + 1) / 2) - lgamma(df / 2)) / sqrt(M_PI * df)


cdef double relative_density(double z, double df) noexcept nogil:
    return exp(-0.5 * z * z if isinf(df) else -0.5 * (df + 1) * log1p(z * z / df))


cpdef list density_edges(double df):
    """Positive edges that resolve the density, out to where its first moment is complete."""
    edges = list(DENSITY_EDGES)
    cdef double z = edges[len(edges) - 1]
    while z * z * relative_density(z, df) > 1e-20:
        z *= 2.5
        edges.append(z)
    return edges


def are_probabilities(values):
    cdef Py_ssize_t i, inside = 0, count = len(values)
    cdef const double* q = borrow(values, count)
    for i in range(count):
        inside += (q[i] >= 0) & (q[i] <= 1)
    return inside == count


def unit_rule():
    """One panel's nodes and weights on [-1, 1]."""
    return new_vector(ABSCISSAS, NODES), new_vector(WEIGHTS, NODES)


cdef list first_edges(double mean, double scale, double df, breaks):
    """For the density, for the detail that most responses have near 0, and at the declared breaks."""
    cdef list positive = density_edges(df), special = list(breaks), edges = []
    cdef double z, s, last = 0, reach = positive[len(positive) - 1]
    for s in RESPONSE_EDGES:
        if s - last >= scale:
            break
        special.append(s)
        special.append(-s)
        last = s
    if last:
        special.append(0.0)
    for s in special:
        if fabs(s - mean) < reach * scale:
            edges.append((s - mean) / scale)
    # Where the response's edges are the finer, they replace the density's.
    for z in positive:
        if fabs(mean + scale * z) >= last or z == reach:
            edges.append(z)
        if fabs(mean - scale * z) >= last or z == reach:
            edges.append(-z)
    if fabs(mean) >= last:
        edges.append(0.0)
    return sorted(set(edges))


cdef class Panels:
    """A rule for E[f(Z) q(mean + scale Z)] with smooth f, where Z is Student's t on `df` degrees of freedom.

    `response` takes an array and returns q as contiguous float64.
    """

    cdef object response, table, store
    cdef Panel* panels
    cdef double* z
    cdef double* w
    cdef double* q
    cdef Py_ssize_t count, room
    cdef double mean, scale, df, height
    cdef readonly double events, moment, entropy  # E q, E Z q, and the expected entropy of q

    def __init__(self, response, double mean, double scale, double df, breaks):
        cdef list edges = first_edges(mean, scale, df, breaks)
        cdef Py_ssize_t i
        self.response, self.mean, self.scale, self.df = response, mean, scale, df
        self.height = density_at_zero(df)
        self.reserve(len(edges) + 32)
        self.count = len(edges) - 1
        for i in range(self.count):
            self.panels[i].low, self.panels[i].high, self.panels[i].pending = edges[i], edges[i + 1], 1
        self.settle()

    def rule(self):
        """The nodes, their weights, and q at each. The nodes are in no order."""
        cdef Py_ssize_t size = self.count * NODES
        return new_vector(self.z, size), new_vector(self.w, size), new_vector(self.q, size)

    cdef int reserve(self, Py_ssize_t room) except -1:
        cdef Py_ssize_t fields = sizeof(Panel) // sizeof(double)
        table, store = new_matrix(NULL, room, fields), new_matrix(NULL, 3, room * NODES)
        if self.room:
            table[:self.room], store[:, :self.room * NODES] = self.table, self.store
        self.table, self.store, self.room = table, store, room
        self.panels, self.z = <Panel*>borrow(table, room * fields), borrow(store, 3 * room * NODES)
        self.w, self.q = self.z + room * NODES, self.z + 2 * room * NODES
        return 0

    cdef int settle(self) except -1:
        """Split the panels on which q is rough, until none is or the budget is spent."""
        self.fill()
        for _ in range(MAX_ROUNDS):
            if not self.split():
                break
            self.fill()
        return 0

    cdef int fill(self) except -1:
        cdef Py_ssize_t i, j, waiting = 0
        for i in range(self.count):
            waiting += self.panels[i].pending != 0
        arguments = new_vector(NULL, waiting * NODES)
        cdef double* s = borrow(arguments, waiting * NODES)
        for i in range(self.count):
            if self.panels[i].pending:
                self.place(i, s)
                s += NODES
        values = self.response(arguments)
        cdef const double* q = borrow(values, waiting * NODES)
        self.events = self.moment = self.entropy = 0
        for i in range(self.count):
            if self.panels[i].pending:
                self.measure(i, q)
                q += NODES
            self.events += self.panels[i].events
            self.entropy += self.panels[i].entropy
            for j in range(i * NODES, (i + 1) * NODES):
                self.moment += self.w[j] * self.z[j] * self.q[j]
        return 0

    cdef void place(self, Py_ssize_t index, double* s) noexcept nogil:
        cdef Panel* panel = self.panels + index
        cdef double z, half = (panel.high - panel.low) / 2, middle = (panel.high + panel.low) / 2
        cdef int i
        for i in range(NODES):
            z = panel.low if i == 0 else panel.high if i == NODES - 1 else middle + half * ABSCISSAS[i]
            self.z[index * NODES + i], s[i] = z, self.mean + self.scale * z
            self.w[index * NODES + i] = half * WEIGHTS[i] * self.height * relative_density(z, self.df)
        # At a jump, each end must take the value from its own side.
        if self.scale > 0:
            s[0] += 2 * EPSILON * (fabs(self.mean) + fabs(s[0])) + 1e-100
            s[NODES - 1] -= 2 * EPSILON * (fabs(self.mean) + fabs(s[NODES - 1])) + 1e-100

    cdef void measure(self, Py_ssize_t index, const double* q) noexcept nogil:
        cdef Panel* panel = self.panels + index
        cdef const double* w = self.w + index * NODES
        cdef double[NODES] entropy
        cdef int i
        panel.mass = panel.events = panel.entropy = panel.curve_error = panel.pending = 0
        for i in range(NODES):
            self.q[index * NODES + i], entropy[i] = q[i], entropy_of(q[i])
            panel.mass += w[i]
            panel.events += w[i] * q[i]
            panel.entropy += w[i] * entropy[i]
        panel.response_error = panel.mass * roughness(q)
        panel.entropy_error = panel.mass * roughness(entropy) / ENTROPY_SLACK

    cdef Py_ssize_t split(self) except -1:
        cdef double allowed = TOLERANCE * max(min(self.events, 1e-3 + 1 - self.events), 1e-20), error, far
        cdef Py_ssize_t i, j, pieces, before = self.count
        cdef Panel panel
        if before >= MAX_PANELS:
            return 0
        for i in range(before):
            panel = self.panels[i]
            error = max(panel.response_error, panel.entropy_error, panel.curve_error)
            far = max(fabs(panel.low), fabs(panel.high))
            if not (error * (1 + far) > allowed and panel.high - panel.low > 64 * EPSILON * far):
                continue
            # As many pieces as a smooth function would need, while they are cheaper than another call.
            pieces = 2
            if before < FEW_PANELS:
                pieces = <Py_ssize_t>min(2 + pow(error * (1 + far) / allowed, 1.0 / (NODES - 2)), 8)
            if self.count + pieces > self.room:
                self.reserve(2 * self.room)
            self.panels[i].pending = 1
            for j in range(pieces - 1, 0, -1):
                self.panels[self.count] = self.panels[i]
                self.panels[i].high = panel.low + (panel.high - panel.low) * j / pieces
                self.panels[self.count].low = self.panels[i].high
                self.count += 1
        return self.count - before

    cdef void curve(self, Py_ssize_t index, double intercept, double slope, double* p) noexcept nogil:
        cdef double[NODES] eta
        cdef int i
        for i in range(NODES):
            eta[i] = intercept + slope * self.z[index * NODES + i]
        link_kernels(active_path()).probability(LOGIT, NODES, eta, p)

    def resolve(self, double intercept, double slope):
        """Refine until the rule also integrates this logistic curve. Returns whether it had to."""
        cdef Py_ssize_t i, before = self.count
        cdef double[NODES] p
        cdef double rough
        for _ in range(MAX_ROUNDS):
            for i in range(self.count):
                self.curve(i, intercept, slope, p)
                # On an analytic function the rule's error is near the square of a polynomial's.
                rough = roughness(p)
                rough *= min(1, 100 * rough / (fabs(p[NODES - 1] - p[0]) + 1e-300))
                self.panels[i].curve_error = self.panels[i].mass * rough
            if not self.split():
                break
            self.settle()
        return self.count > before

    def errors(self, double intercept, double slope, levers):
        """For each row (a, b) of `levers`, a bound on the error of E[(a + b Z)(q - this logistic curve)]."""
        cdef Py_ssize_t i, j, rows = len(levers)
        cdef const double* lever = borrow(levers, 2 * rows)
        result = new_vector(NULL, rows)
        cdef double* out = borrow(result, rows)
        cdef double[NODES] p
        cdef double error, q, low, high
        memset(out, 0, rows * sizeof(double))
        for i in range(self.count):
            self.curve(i, intercept, slope, p)
            error = self.panels[i].response_error + self.panels[i].curve_error
            for j in range(NODES):
                q = self.q[i * NODES + j]
                error += 16 * EPSILON * self.w[i * NODES + j] * (q + p[j] if q < 1 else 1 - p[j])
            for j in range(rows):
                low = lever[2 * j] + lever[2 * j + 1] * self.panels[i].low
                high = lever[2 * j] + lever[2 * j + 1] * self.panels[i].high
                out[j] += error * max(fabs(low), fabs(high))
        return result

    def extents(self):
        """The least and greatest argument with q above 0, and then with q below 1."""
        cdef double[4] ends = [INFINITY, -INFINITY, INFINITY, -INFINITY]
        cdef Py_ssize_t i
        cdef double s
        for i in range(self.count * NODES):
            s = self.mean + self.scale * self.z[i]
            if self.q[i] > 0:
                ends[0], ends[1] = min(ends[0], s), max(ends[1], s)
            if self.q[i] < 1:
                ends[2], ends[3] = min(ends[2], s), max(ends[3], s)
        return ends[0], ends[1], ends[2], ends[3]
