"""The one change that would most improve a rejected model."""

from dataclasses import replace

from mislogit._core.links import LINKS
from mislogit.data.arrays import ArrayEncoding
from mislogit.diagnostics.directions import strongest_product
from mislogit.diagnostics.subject import Subject
from mislogit.model.solution import Solution
from mislogit.model.solver import run_newton

# The least fall in deviance worth a suggestion. A product is the best of many, so it needs more.
LINK_GAIN = 4
PRODUCT_GAIN = 9


def suggest_remedy(solution: Solution, subject: Subject, rejecting: tuple[str, ...]) -> tuple[str, str]:
    """A sentence and a call, given the kinds of test that rejected."""
    link_gain, link = _best_other_link(subject) if "link" in rejecting else (0.0, "")
    gain, left, right = strongest_product(subject) if subject.model.scaling.slopes else (0.0, 0, 0)
    if link_gain >= LINK_GAIN and link_gain - LINK_GAIN >= gain - PRODUCT_GAIN:
        return (
            f"The {link} link lowers the deviance by {link_gain:,.1f}.",
            f'mislogit.fit(..., link="{link}")',
        )
    if gain < PRODUCT_GAIN:
        return (
            "No single square, product or other link mends it, so see at which risks it fails.",
            'mislogit.specification_test(fit, "hosmer_lemeshow")',
        )
    names = solution.names
    words = f"square of {names[left]}" if left == right else f"product of {names[left]} and {names[right]}"
    return f"The {words} would lower the deviance by about {gain:,.0f}.", _call_with_product(
        solution, left, right
    )


def _call_with_product(solution: Solution, left: int, right: int) -> str:
    """In the form that the user's data allow: a matrix gains a column, and a frame a term."""
    first, second = (
        next(term for term, members in solution.terms.items() if j in members) for j in (left, right)
    )
    if isinstance(solution.encoding, ArrayEncoding):
        first, second = (f"X[:, {solution.encoding.terms[term][0]}]" for term in (first, second))
        return f"mislogit.fit(np.c_[X, {first} * {second}], ...)"
    # A column's name may need quoting. A formula's term has its brackets, colons or quotes already.
    first, second = (t if t.isidentifier() or set(t) & set("(:`") else f"`{t}`" for t in (first, second))
    if first != second:
        return f'mislogit.fit("... + {first}:{second}", ...)'
    base = f"({first.replace(':', '*')})" if ":" in first else first
    return f'mislogit.fit("... + I({base}**2)", ...)'


def _best_other_link(subject: Subject) -> tuple[float, str]:
    model, gains = subject.model, [(0.0, "")]
    # An offset is on the scale of its own link.
    if model.problem.offset is None and not subject.separated:
        for link in LINKS:
            if link != model.link and (run := run_newton(replace(model, link=link), tol=1e-3)).converged:
                gains.append((2 * (run.newton.value - subject.estimate.loglik), link))
    return max(gains)
