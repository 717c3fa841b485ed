"""Depth, overlap and deepest fits by enumeration in fractions, sharing no step with the kernels."""

from fractions import Fraction
from itertools import combinations
from statistics import median


def exact_rows(X, intercept=True):
    return [[Fraction(1)] * intercept + [Fraction(str(value)) for value in row] for row in X]


def dot(row, other):
    return sum(a * b for a, b in zip(row, other, strict=True))


def echelon(rows):
    """The reduced rows, and the column of each one's leading 1."""
    reduced, leads = [], []
    for row in rows:
        for lead, other in zip(leads, reduced, strict=True):
            row = [a - row[lead] * b for a, b in zip(row, other, strict=True)]
        if any(row):
            lead = next(j for j, value in enumerate(row) if value)
            row = [value / row[lead] for value in row]
            reduced = [[a - other[lead] * b for a, b in zip(other, row, strict=True)] for other in reduced]
            reduced.append(row)
            leads.append(lead)
    return reduced, leads


def rank(rows):
    return len(echelon(rows)[1])


def normal_of(rows, width):
    """The vector orthogonal to `width - 1` rows, or None if they are dependent."""
    reduced, leads = echelon(rows)
    if len(leads) < width - 1:
        return None
    (free,) = set(range(width)) - set(leads)
    normal = [Fraction(j == free) for j in range(width)]
    for lead, row in zip(leads, reduced, strict=True):
        normal[lead] = -row[free]
    return normal


def hyperplanes(rows):
    """The signs of the rows for each oriented hyperplane of their span that passes through enough of them."""
    leads = echelon(rows)[1]
    rows = [tuple(row[j] for j in leads) for row in rows]
    patterns = set()
    for subset in combinations(set(rows), len(leads) - 1):
        if normal := normal_of(subset, len(leads)):
            signs = tuple((value > 0) - (value < 0) for value in (dot(row, normal) for row in rows))
            patterns |= {signs, tuple(-sign for sign in signs)}
    return patterns


def cost_off(signs, costs):
    return sum(cost[sign < 0] for sign, cost in zip(signs, costs, strict=True) if sign)


def boundary_losses(rows, costs):
    """For each hyperplane, the cost of the rows off it plus the cheapest cut of those on it."""
    losses = {}
    for signs in hyperplanes(rows):
        on = [i for i, sign in enumerate(signs) if not sign]
        losses[signs] = cost_off(signs, costs) + cheapest_cut([rows[i] for i in on], [costs[i] for i in on])
    return losses


def cheapest_cut(rows, costs):
    if rank(rows) in (0, len(rows)):
        return sum(min(cost) for cost in costs)
    return min(boundary_losses(rows, costs).values())


def depth(rows, y, coef):
    residuals = [Fraction(str(value)) - dot(row, coef) for row, value in zip(rows, y, strict=True)]
    return cheapest_cut(rows, [(int(r >= 0), int(r <= 0)) for r in residuals])


def overlap(rows, y):
    costs = [(1 - label, label) for label in y]
    at_origin = sum(not any(row) for row in rows)
    return cheapest_cut(rows, costs) + at_origin, min(cost_off(signs, costs) for signs in hyperplanes(rows))


def deepest(rows, y, allow_flat=True, intercept=True):
    """The greatest depth, the number of subsets that reach it, and their mean and median fits."""
    points = [[*row, Fraction(str(value))] for row, value in zip(rows, y, strict=True)]
    fits = []
    for subset in combinations(points, len(rows[0])):
        normal = normal_of(subset, len(points[0]))
        if normal and normal[-1] and (allow_flat or any(normal[intercept:-1])):
            fits.append(tuple(-value / normal[-1] for value in normal[:-1]))
    if not fits:
        return None
    depths = {fit: depth(rows, y, fit) for fit in set(fits)}
    most = max(depths.values())
    tied = list(zip(*(fit for fit in fits if depths[fit] == most), strict=True))
    return most, len(tied[0]), [float(sum(c) / len(c)) for c in tied], [float(median(c)) for c in tied]
