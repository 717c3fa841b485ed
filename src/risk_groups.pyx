"""Hosmer and Lemeshow's groups, in one pass over the rows by rising risk."""

import numpy as np

from libc.math cimport floor

from mislogit._core.memory cimport borrow

cdef double TIE = 1e-9  # linear predictors this close differ only by rounding


cdef inline double closing_rank(double total, Py_ssize_t quantile, Py_ssize_t count) noexcept nogil:
    return floor((total - 1) * quantile / count + 1e-9) + 0.5


def group_sums(eta, chance, y, weights, Py_ssize_t count):
    """Each row's group, the number of distinct values of `eta`, and three rows of sums over the groups.

    Those are the people, their events and their `chance`. The person at each of `count` quantiles closes a
    group, and brings along all who tie with them. With at most `count` values, each has its own group.
    """
    cdef Py_ssize_t i, row, n = len(eta), used = 0, distinct = 0, group = 0, quantile = 1
    cdef Py_ssize_t[::1] order = np.argsort(eta)
    of_row, table = np.zeros(n, np.intp), np.zeros((3, count))
    cdef Py_ssize_t[::1] groups = of_row
    cdef double* sums = borrow(table, 3 * count)
    cdef const double* value = borrow(eta, n)
    cdef const double* expected = borrow(chance, n)
    cdef const double* observed = borrow(y, n)
    cdef const double* weight = borrow(weights, n)
    cdef double total = 0, people = 0
    with nogil:
        for i in range(n):
            if weight[order[i]] > 0:
                row = order[i]
                distinct += not used or value[row] - value[order[used - 1]] > TIE
                order[used], used, total = row, used + 1, total + weight[row]
        for i in range(used):
            row = order[i]
            if i and value[row] - value[order[i - 1]] > TIE:
                if distinct <= count or (quantile < count and people >= closing_rank(total, quantile, count)):
                    group += 1
                while quantile < count and people >= closing_rank(total, quantile, count):
                    quantile += 1
            groups[row], people = group, people + weight[row]
            sums[group] += weight[row]
            sums[count + group] += weight[row] * observed[row]
            sums[2 * count + group] += weight[row] * expected[row]
    return of_row, distinct, table[:, : group + 1]
