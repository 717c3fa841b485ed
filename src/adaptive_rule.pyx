"""Adaptive quadrature for a response function of a normal or Student t variable.

Each panel has a Gauss-Lobatto rule. Its nodes include both ends, so no jump can hide beside an edge, and
the last Legendre coefficients of the values on it say how far they are from a polynomial.
"""

from libc.math cimport INFINITY, M_PI, cos, fabs, pow
from libc.string cimport memcpy, memset

from mislogit._core.integrands cimport density_at_zero, integrand_kernels
from mislogit._core.kernels cimport LOGIT, link_kernels
from mislogit._core.memory cimport borrow, new_matrix, new_vector
from mislogit._core.simd cimport active_path

cdef enum:
    CHECKS = 3
    FEW_PANELS = 64
    MAX_PANELS = 32768
    MAX_ROUNDS = 100

cdef double EPSILON = 2.220446049250313e-16
cdef double TOLERANCE = 1e-12  # of one panel, as a share of the rarer outcome's probability
cdef double ENTROPY_SLACK = 100

cdef double ABSCISSAS[NODES]
cdef double WEIGHTS[NODES]
cdef double LAST_COEFFICIENTS[NODES][CHECKS]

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
            LAST_COEFFICIENTS[i][k] = (last - k + 0.5) * WEIGHTS[i] * legendre[last - k]


tabulate()


cdef double rule_error(const double* values, bint analytic) noexcept nogil:
    """For a panel of unit mass. 0 where rounding would explain it."""
    cdef double[CHECKS] coefficients
    cdef double roughness = 0, reach = 1e-300, change
    cdef int i, k
    memset(coefficients, 0, sizeof(coefficients))
    for i in range(1, NODES):
        change = values[i] - values[0]
        reach = max(reach, fabs(change))
        for k in range(CHECKS):
            coefficients[k] += LAST_COEFFICIENTS[i][k] * change
    for k in range(CHECKS):
        roughness += fabs(coefficients[k])
    if roughness <= 8 * EPSILON * fabs(values[0]):
        return 0
    # The rule is exact to twice the degree, and an analytic function's coefficients keep falling as fast.
    return roughness * min(1, 100 * roughness / reach) if analytic else roughness


cpdef list density_edges(double df):
    """Positive edges that resolve the density, out to where its first moment is complete."""
    edges = list(DENSITY_EDGES)
    cdef double height, z = edges[len(edges) - 1]
    while True:
        integrand_kernels(active_path()).relative_density(df, 1, &z, &height)
        if not z * z * height > 1e-20:
            return edges
        z *= 2.5
        edges.append(z)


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
    edges.sort()
    return edges


cdef class AdaptiveRule:
    """A rule for E[f(Z) q(mean + scale Z)] with smooth f, where Z is Student's t on `df` degrees of freedom.

    `response` takes an array and returns q as contiguous float64. If it is known to be `analytic`
    between the breaks, no kink need be looked for, and far fewer panels will do.
    """

    def __init__(self, response, double mean, double scale, double df, breaks, bint analytic):
        cdef list edges = first_edges(mean, scale, df, breaks)
        cdef double high, low = edges[0]
        self.response, self.mean, self.scale, self.df = response, mean, scale, df
        self.height, self.analytic = density_at_zero(df), analytic
        self.reserve(len(edges) + 32)
        for high in edges:
            if high > low:
                self.panels[self.count].low, self.panels[self.count].high = low, high
                self.panels[self.count].pending, low = 1, high
                self.count += 1
        self.settle()

    def arrays(self):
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
        cdef Py_ssize_t i, waiting = 0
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
            self.moment += self.panels[i].moment
        return 0

    cdef void place(self, Py_ssize_t index, double* s) noexcept nogil:
        cdef Panel* panel = self.panels + index
        cdef double half = (panel.high - panel.low) / 2, middle = (panel.high + panel.low) / 2
        cdef double* z = self.z + index * NODES
        cdef double* w = self.w + index * NODES
        cdef int i
        for i in range(NODES):
            z[i] = middle + half * ABSCISSAS[i]
        z[0], z[NODES - 1] = panel.low, panel.high
        integrand_kernels(active_path()).relative_density(self.df, NODES, z, w)
        for i in range(NODES):
            s[i] = self.mean + self.scale * z[i]
            w[i] *= half * WEIGHTS[i] * self.height
        # At a jump, each end must take the value from its own side.
        if self.scale > 0:
            s[0] += 2 * EPSILON * (fabs(self.mean) + fabs(s[0])) + 1e-100
            s[NODES - 1] -= 2 * EPSILON * (fabs(self.mean) + fabs(s[NODES - 1])) + 1e-100

    cdef void measure(self, Py_ssize_t index, const double* q) noexcept nogil:
        cdef Panel* panel = self.panels + index
        cdef const double* w = self.w + index * NODES
        cdef const double* z = self.z + index * NODES
        cdef double[NODES] entropies
        cdef double mass = 0, events = 0, moment = 0, entropy = 0, least = 1, most = 0
        cdef int i
        memcpy(self.q + index * NODES, q, NODES * sizeof(double))
        integrand_kernels(active_path()).entropy(NODES, q, entropies)
        for i in range(NODES):
            mass += w[i]
            events += w[i] * q[i]
            moment += w[i] * q[i] * z[i]
            entropy += w[i] * entropies[i]
            least, most = min(least, entropies[i]), max(most, entropies[i])
        panel.mass, panel.events, panel.moment, panel.entropy = mass, events, moment, entropy
        panel.response_error = mass * rule_error(q, self.analytic)
        # The entropy is singular where q touches 0 or 1.
        panel.entropy_error = mass / ENTROPY_SLACK * rule_error(entropies, self.analytic and 4 * least > most)
        panel.curve_error = panel.pending = 0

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

    cdef void measure_curve(self, Py_ssize_t index, double intercept, double slope) noexcept nogil:
        cdef Panel* panel = self.panels + index
        cdef const double* q = self.q + index * NODES
        cdef double[NODES] eta, p
        cdef double size = 0
        cdef int i
        for i in range(NODES):
            eta[i] = intercept + slope * self.z[index * NODES + i]
        link_kernels(active_path()).probability(LOGIT, NODES, eta, p)
        for i in range(NODES):
            size += self.w[index * NODES + i] * (q[i] + p[i] if q[i] < 1 else 1 - p[i])
        panel.curve_error, panel.rounding_error = panel.mass * rule_error(p, True), 16 * EPSILON * size

    cpdef bint resolve(self, double intercept, double slope) except -1:
        """Refine until the rule also integrates this logistic curve. Returns whether it had to."""
        cdef Py_ssize_t i, attempt, before = self.count
        for attempt in range(MAX_ROUNDS + 1):
            for i in range(self.count):
                self.measure_curve(i, intercept, slope)
            if attempt == MAX_ROUNDS or not self.split():
                break
            self.settle()
        return self.count > before

    cdef double error(self, double a, double b) noexcept nogil:
        """A bound on the error of E[(a + b Z)(q - the curve that was last resolved)]."""
        cdef const Panel* panel
        cdef double lever, total = 0
        cdef Py_ssize_t i
        for i in range(self.count):
            panel = self.panels + i
            lever = max(fabs(a + b * panel.low), fabs(a + b * panel.high))
            total += lever * (panel.response_error + panel.curve_error + panel.rounding_error)
        return total

    def errors(self, levers):
        """`error` for each row (a, b)."""
        return [self.error(a, b) for a, b in levers.tolist()]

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
