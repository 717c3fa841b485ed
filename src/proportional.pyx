"""The limit of a binary regression when p / n tends to kappa (Sur and Candès 2019).

With Z1 and Z2 standard normal, a row has Y ~ Bernoulli(F(intercept + gamma Z1)) and the leave-one-out
predictor S = b + alpha gamma Z1 + sqrt(kappa) sigma Z2. Its fitted predictor is the proximal point
t = S + lam psi(t), where psi is its score and w = -psi'. Then

    (kappa sigma)^2 = lam^2 E psi^2        alpha kappa = lam E F' (psi_1 - psi_0)
    1 - kappa = E 1 / (1 + lam w)          0 = E psi, if there is an intercept

The expectations run over t, in which S is explicit, so the prox is needed only for the ends of the range.
"""

from libc.math cimport M_SQRT1_2, NAN, asinh, erfc, exp, fabs, hypot, log, log1p, sinh, sqrt

from mislogit._core.kernels cimport LOGIT, PROBIT, LinkKernels, link_kernels
from mislogit._core.memory cimport borrow, new_vector
from mislogit._core.quadrature cimport Rule, normal_rule, reserve, stretch, stretched_rule
from mislogit._core.roots cimport MAX_UNKNOWNS, find_root
from mislogit._core.simd cimport active_path

from mislogit._core.links import LINKS

cdef enum:
    ROOM = 4096
    BUFFERS = 9

# What is known beside kappa.
cpdef enum:
    TRUTH  # gamma and the intercept
    CENTRE  # gamma and b
    SPREAD  # the standard deviation of S, and b
    SHARE  # gamma and the mean of Y
    COVARIANCE  # that of S and Y, and the mean of Y

cdef double DENSITY = 0.3989422804014327
cdef double MAX_FACTORED_BLUR = 25  # past it, a product of odds could overflow

ctypedef struct Limit:
    double alpha, sigma, lam, b, gamma, intercept

ctypedef struct Sums:
    double score, square, leverage, slack, contrast, events, density


cdef bint call_residuals(void* equations, const double* x, double* out) noexcept nogil:
    return (<Equations>equations).residuals(x, out)


cdef class Equations:
    """The fit's response is `shrinkage` y + (1 - `shrinkage`) / 2. For one caller at a time.

    Roots are right to about nine digits, or six if `coarse`. A budget of link evaluations, shared by all
    solves, ends a hopeless search.
    """

    cdef const LinkKernels* links
    cdef int link, known
    cdef double kappa, shrinkage, step, reach, tol, budget, strength, level
    cdef bint has_intercept
    cdef Limit at
    cdef Rule outer, inner
    cdef double* buffers[BUFFERS]
    cdef list owner

    def __init__(self, str link, double kappa, bint has_intercept, double shrinkage=1, bint coarse=False):
        cdef int i
        self.link, self.links = LINKS.index(link), link_kernels(active_path())
        self.kappa, self.has_intercept, self.shrinkage = kappa, has_intercept, shrinkage
        self.step = 0.6 if self.link == LOGIT else 0.4 if self.link == PROBIT else 0.25
        self.step *= 1.4 if coarse else 1
        self.reach, self.tol = (6.5, 1e-7) if coarse else (8.2, 1e-10)
        self.budget = 3e7 if coarse else 1e9
        self.owner = [new_vector(NULL, BUFFERS * (ROOM + 8))]
        for i in range(BUFFERS):
            self.buffers[i] = borrow(self.owner[0], BUFFERS * (ROOM + 8)) + i * (ROOM + 8)
        reserve(&self.outer, ROOM, self.owner)
        reserve(&self.inner, ROOM, self.owner)

    def solve(self, int known, double strength, double level, start):
        """(alpha, sigma, lam, b, gamma, intercept) from a guess at them, or None if no root is found.

        `strength` and `level` are the two numbers that `known` names.
        """
        cdef double x[MAX_UNKNOWNS]
        cdef int size = 3
        cdef bint found
        alpha, sigma, lam, b, gamma, intercept = start
        self.known, self.strength, self.level = known, strength, level
        x[0], x[1], x[2] = log(alpha), log(sigma), log(lam)
        if known == SPREAD or known == COVARIANCE:
            x[size] = log(1 + gamma * gamma)
            size += 1
        if self.has_intercept and known != CENTRE and known != SPREAD:
            x[size] = asinh(b)
            size += 1
        if self.has_intercept and known != TRUTH:
            x[size] = asinh(intercept)
            size += 1
        with nogil:
            found = find_root(call_residuals, <void*>self, x, size, self.tol)
            self.unpack(x)
        at = self.at
        return (at.alpha, at.sigma, at.lam, at.b, at.gamma, at.intercept) if found else None

    def prox(self, double s, double y, double lam):
        """The t at which t = s + lam psi(t), for the response y."""
        return self.proximal_point(s, y, lam, 1e-14)

    cdef void unpack(self, const double* x) noexcept nogil:
        cdef int used = 3
        self.at = Limit(exp(x[0]), exp(x[1]), exp(x[2]), 0, self.strength, 0)
        if self.known == SPREAD or self.known == COVARIANCE:
            self.at.gamma = sqrt(exp(x[used]) - 1)
            used += 1
        if not self.has_intercept:
            return
        self.at.b = self.at.intercept = self.level
        if self.known != CENTRE and self.known != SPREAD:
            self.at.b = sinh(x[used])
            used += 1
        if self.known != TRUTH:
            self.at.intercept = sinh(x[used])

    cdef bint residuals(self, const double* x, double* out) noexcept nogil:
        cdef Sums sums = Sums(0, 0, 0, 0, 0, 0, 0)
        cdef int used = 3
        self.unpack(x)
        cdef Limit at = self.at
        cdef double kappa = self.kappa, spread = hypot(at.alpha * at.gamma, sqrt(kappa) * at.sigma)
        # Without an intercept a symmetric link makes the two outcomes mirror images.
        cdef bint mirrored = at.b == 0 and at.intercept == 0 and self.link <= PROBIT
        if not self.add_outcome(True, spread, &sums):
            return False
        if mirrored:
            sums.score, sums.square, sums.contrast = 0, 2 * sums.square, 2 * sums.contrast
        elif not self.add_outcome(False, spread, &sums):
            return False
        out[0] = log(at.lam * sqrt(sums.square) / (kappa * at.sigma))
        out[1] = log(sums.leverage / sums.slack * (1 - kappa) / kappa)
        out[2] = log(at.lam * sums.contrast / (kappa * at.alpha))
        if self.known == SPREAD:
            out[used] = log(spread / self.strength)
            used += 1
        elif self.known == COVARIANCE:
            out[used] = (at.alpha * at.gamma * at.gamma * sums.density - self.strength) / sums.square
            used += 1
        if self.has_intercept:
            out[used] = sums.score / sums.square
            if self.known == SHARE or self.known == COVARIANCE:
                out[used + 1] = log(sums.events / (1 - sums.events) * (1 - self.level) / self.level)
        return True

    cdef double score(self, double t, double y, double* w) noexcept nogil:
        cdef double score1, score0, observed1, observed0
        self.links.outcomes(self.link, 1, &t, &score1, &score0, &observed1, &observed0)
        w[0] = y * observed1 + (1 - y) * observed0
        return y * score1 - (1 - y) * score0

    cdef double proximal_point(self, double s, double y, double lam, double tol) noexcept nogil:
        """Newton's method, inside a bracket that is halved whenever a step is not."""
        cdef double w, t = 0, gap, move, last = 1e300
        cdef double bound = s + lam * self.score(0, y, &w), low = min(0, bound), high = max(0, bound)
        for _ in range(200):
            gap = s + lam * self.score(t, y, &w) - t
            if gap > 0:
                low = t
            else:
                high = t
            move = gap / (1 + lam * w)
            if fabs(move) <= tol * (1e-3 + fabs(t)):
                return t + move
            if not (low <= t + move <= high and fabs(move) < 0.5 * last):
                move = (low + high) / 2 - t
            t, last = t + move, fabs(move)
        return t

    cdef double steepness(self, double t, double y) noexcept nogil:
        """How far S moves in a unit step of the outer rule."""
        cdef double w
        self.score(t, y, &w)
        return stretch(t) * (1 + self.at.lam * w)

    cdef bint add_outcome(self, bint event, double spread, Sums* sums) noexcept nogil:
        """Add the part of each expectation that comes from rows with this outcome."""
        cdef Limit at = self.at
        cdef double y = 0.5 + self.shrinkage * (event - 0.5)
        # Given S, the true predictor is normal, with this slope on S and this standard deviation.
        cdef double slope = at.alpha * (at.gamma / spread) * (at.gamma / spread)
        cdef double blur = at.gamma * sqrt(self.kappa) * at.sigma / spread
        cdef double low = self.proximal_point(at.b - self.reach * spread, y, at.lam, 1e-6)
        cdef double high = self.proximal_point(at.b + self.reach * spread, y, at.lam, 1e-6)
        cdef double middle = self.steepness(min(max(0, low), high), y)
        cdef double steepest = max(middle, self.steepness(low, y), self.steepness(high, y))
        # The prox bends at t = log(lam), where the rule has already stretched.
        cdef double detail = max(1 + 0.1 * log1p(at.lam), slope * middle / hypot(1, blur))
        cdef double step = min(self.step / detail, 0.6 * spread / steepest)
        if self.budget < 0 or not stretched_rule(&self.outer, low, high, step):
            return False
        self.budget -= 500 + 10 * self.outer.count
        cdef Py_ssize_t i, count = self.outer.count
        cdef double* psi = self.buffers[0]
        cdef double* w = self.buffers[1]
        cdef double* centre = self.buffers[2]
        cdef double* chance = self.buffers[3]
        cdef double* density = self.buffers[4]
        cdef double* mass = self.outer.weights
        cdef double gap
        self.links.outcomes(self.link, count, self.outer.nodes, psi, chance, w, density)
        for i in range(count):
            psi[i], w[i] = y * psi[i] - (1 - y) * chance[i], at.lam * (y * w[i] + (1 - y) * density[i])
            gap = self.outer.nodes[i] - at.lam * psi[i] - at.b
            centre[i] = at.intercept + slope * gap
            mass[i] *= DENSITY / spread * exp(-0.5 * (gap / spread) * (gap / spread))
        if not self.average_link(event, centre, blur, chance, density):
            return False
        for i in range(count):
            sums.leverage += mass[i] * chance[i] * w[i]
            sums.slack += mass[i] * chance[i]
            mass[i] *= 1 + w[i]  # dS / dt
            sums.score += mass[i] * chance[i] * psi[i]
            sums.square += mass[i] * chance[i] * psi[i] * psi[i]
            sums.contrast += mass[i] * density[i] * (psi[i] if event else -psi[i])
            if event:
                sums.events += mass[i] * chance[i]
                sums.density += mass[i] * density[i]
        return True

    cdef bint average_link(self, bint event, const double* centre, double blur, double* chance,
                           double* density) noexcept nogil:
        """The outcome's probability and F', each averaged over a normal around every centre."""
        cdef Py_ssize_t i, j, count = self.outer.count
        cdef double* eta = self.outer.nodes
        cdef double* score1 = self.buffers[5]
        cdef double* score0 = self.buffers[6]
        cdef double* other = score0 if event else score1
        cdef double weight, share, width = hypot(1, blur)
        if self.link == PROBIT:
            for i in range(count):
                chance[i] = 0.5 * erfc((-M_SQRT1_2 if event else M_SQRT1_2) * centre[i] / width)
                density[i] = DENSITY / width * exp(-0.5 * (centre[i] / width) * (centre[i] / width))
            return True
        if not normal_rule(&self.inner, blur / (1.2 * self.step), self.reach):
            return False
        if blur == 0:
            self.inner.count, self.inner.weights[0] = 1, 1
        self.budget -= count * self.inner.count
        for i in range(count):
            chance[i] = density[i] = 0
        if self.link == LOGIT and blur < MAX_FACTORED_BLUR:
            self.average_logistic(1 if event else -1, centre, blur, chance, density)
            return True
        for j in range(self.inner.count):
            weight, width = self.inner.weights[j], blur * self.inner.nodes[j]
            for i in range(count):
                eta[i] = centre[i] + width
            self.links.outcomes(self.link, count, eta, score1, score0, self.buffers[7], self.buffers[8])
            # The scores are F' / F and F' / (1 - F).
            for i in range(count):
                share = weight / (score1[i] + score0[i])
                chance[i] += share * other[i]
                density[i] += share * score1[i] * score0[i]
        return True

    cdef void average_logistic(self, double sign, const double* centre, double blur, double* chance,
                               double* density) noexcept nogil:
        """The odds of a sum are a product, so no pair of nodes needs an exponential of its own."""
        cdef Py_ssize_t i, j, count = self.outer.count
        cdef double* odds = self.buffers[5]
        cdef double weight, factor, against, share
        for i in range(count):
            odds[i] = exp(min(max(-sign * centre[i], -400), 400))
        for j in range(self.inner.count):
            weight, factor = self.inner.weights[j], exp(blur * self.inner.nodes[j])
            for i in range(count):
                against = odds[i] * factor
                share = 1 / (1 + against)
                chance[i] += weight * share
                density[i] += weight * share * (against * share)


def boundary(str link, double gamma, double intercept):
    """The kappa past which the MLE does not exist (Candès and Sur 2020), or NaN if Newton's method fails.

    It is the least E (Z2 - s (t0 + t1 Z1))_+^2 over t0 and t1, where s = 2 Y - 1.
    """
    cdef int code = LINKS.index(link), side
    cdef Rule rule
    cdef double t0 = 0, t1 = 0, value, g0, g1, h00, h01, h11, z, a, mass, tail, excess, step0, step1, det
    cdef Py_ssize_t i, room = <Py_ssize_t>(100 * gamma) + 200
    owner = [new_vector(NULL, 5 * room)]
    cdef double* eta = borrow(owner[0], 5 * room)
    cdef double* scores = eta + room
    reserve(&rule, room, owner)
    normal_rule(&rule, gamma * (2 if code == LOGIT else 4), 8.5)
    for i in range(rule.count):
        eta[i] = intercept + gamma * rule.nodes[i]
    link_kernels(active_path()).outcomes(
        code, rule.count, eta, scores, scores + room, scores + 2 * room, scores + 3 * room)
    for _ in range(300):
        value = g0 = g1 = h00 = h01 = h11 = 0
        for i in range(rule.count):
            z = rule.nodes[i]
            for side in range(-1, 2, 2):
                mass = rule.weights[i] * scores[i + room * (side > 0)] / (scores[i] + scores[i + room])
                a = -side * (t0 + t1 * z)
                tail = 0.5 * erfc(-M_SQRT1_2 * a)
                excess = a * tail + DENSITY * exp(-0.5 * a * a)
                value += mass * (tail + a * excess)
                g0, g1 = g0 + mass * side * excess, g1 + mass * side * excess * z
                h00, h01, h11 = h00 + mass * tail, h01 + mass * tail * z, h11 + mass * tail * z * z
        det = h00 * h11 - h01 * h01
        step0, step1 = (h11 * g0 - h01 * g1) / det, (h00 * g1 - h01 * g0) / det
        if step0 * g0 + step1 * g1 < 1e-13 * value:
            return value
        t0, t1 = t0 + step0, t1 + step1
    return NAN
