"""The terms of a polynomial in the predictors."""

from itertools import combinations_with_replacement

from mislogit.model.model import INTERCEPT


def polynomial_terms(width: int, degree: int) -> list[tuple[int, int]]:
    """The two columns that each term multiplies. The second is -1 in a linear term."""
    linear = [(j, -1) for j in range(width)] if degree else []
    return linear + list(combinations_with_replacement(range(width if degree == 2 else 0), 2))


def term_names(names: tuple[str, ...], terms: list[tuple[int, int]]) -> tuple[str, ...]:
    labels = (
        names[a] if b < 0 else f"{names[a]}^2" if a == b else f"{names[a]}:{names[b]}" for a, b in terms
    )
    return (INTERCEPT, *labels)
