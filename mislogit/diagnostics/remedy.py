"""The one change that would most improve a rejected model."""

from dataclasses import replace

from mislogit._core.links import LINKS
from mislogit.diagnostics.directions import strongest_product
from mislogit.diagnostics.subject import Subject
from mislogit.model.solver import run_newton

# The least fall in deviance worth a suggestion. A product is the best of many, so it needs more.
LINK_GAIN = 4
PRODUCT_GAIN = 9


def suggest_remedy(subject: Subject, rejecting: tuple[str, ...]) -> tuple[str, str]:
    """A sentence and a call, given the kinds of test that rejected."""
    link_gain, link = _best_other_link(subject) if "link" in rejecting else (0.0, "")
    gain, left, right = strongest_product(subject) if subject.model.scaling.slopes else (0.0, "", "")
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
    words = f"square of {left}" if left == right else f"product of {left} and {right}"
    term = f"I({left}**2)" if left == right else f"{left}:{right}"
    return f"The {words} would lower the deviance by about {gain:,.0f}.", f'mislogit.fit("... + {term}", ...)'


def _best_other_link(subject: Subject) -> tuple[float, str]:
    model, gains = subject.model, [(0.0, "")]
    # An offset is on the scale of its own link.
    if model.problem.offset is None and not subject.separated:
        for link in LINKS:
            if link != model.link and (run := run_newton(replace(model, link=link), tol=1e-3)).converged:
                gains.append((2 * (run.newton.value - subject.estimate.loglik), link))
    return max(gains)
