"""Quadrature rules. Each fills a `Rule`, and returns False if its nodes would not fit.

On a function that is analytic near the real line and dies away at both ends, the trapezoid rule's error
falls exponentially with the step (Trefethen and Weideman 2014).
"""

from libc.math cimport asinh, ceil, exp, sqrt

from mislogit._core.memory cimport borrow, new_vector

cdef double FULL_REACH = 8.5
cdef double NORMAL_STEP = 0.75  # in standard deviations
cdef double BEND = 8  # where a stretched rule's steps begin to grow


cdef int reserve(Rule* rule, Py_ssize_t room, list owner) except -1:
    owner.append(new_vector(NULL, 2 * room))
    rule.count, rule.room, rule.nodes = 0, room, borrow(owner[len(owner) - 1], 2 * room)
    rule.weights = rule.nodes + room
    return 0


cdef bint normal_rule(Rule* rule, double scale, double reach) noexcept nogil:
    """For E f(Z) with Z standard normal, where a step of 1 / `scale` resolves f. |Z| stops at `reach`."""
    cdef double step = 1 / sqrt(scale * scale + 1 / (NORMAL_STEP * NORMAL_STEP))
    if not 2 * reach / step + 1 < rule.room:
        return False
    cdef Py_ssize_t i, half = <Py_ssize_t>(reach / step)
    rule.count = 2 * half + 1
    for i in range(half + 1):
        rule.nodes[half - i], rule.nodes[half + i] = -i * step, i * step
        rule.weights[half + i] = 0.3989422804014327 * step * exp(-0.5 * (i * step) * (i * step))
        rule.weights[half - i] = rule.weights[half + i]
    return True


cdef double stretch(double t) noexcept nogil:
    """A stretched rule's step at t, over its step at 0."""
    return sqrt(1 + (t / BEND) * (t / BEND))


cdef bint stretched_rule(Rule* rule, double low, double high, double step) noexcept nogil:
    """For a function that vanishes at both ends and has its fine detail near 0, as a link has.

    The nodes are even in asinh(t), so their number grows only as the logarithm of the range.
    """
    cdef Py_ssize_t i
    cdef double first = asinh(low / BEND), count = ceil((asinh(high / BEND) - first) * BEND / step) + 1
    if not 0 < count <= rule.room:
        return False
    cdef double power = exp(first), ratio = exp(step / BEND), inverse
    rule.count = <Py_ssize_t>count
    for i in range(rule.count):
        inverse = 1 / power
        rule.nodes[i], rule.weights[i] = 0.5 * BEND * (power - inverse), 0.5 * step * (power + inverse)
        power *= ratio
    return True


def normal_nodes(double scale):
    """The nodes and weights of `normal_rule`."""
    cdef Rule rule
    owner = []
    reserve(&rule, <Py_ssize_t>(2 * FULL_REACH * (scale + 2)), owner)
    normal_rule(&rule, scale, FULL_REACH)
    return new_vector(rule.nodes, rule.count), new_vector(rule.weights, rule.count)
