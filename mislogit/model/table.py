"""The words and columns of a fit's summary."""

from collections.abc import Mapping

import numpy as np

from mislogit._types import Floats
from mislogit.model.inflation import MANY_SLOPES, has_many_predictors
from mislogit.model.sandwich.covariance import robust_kind
from mislogit.model.solution import Solution
from mislogit.report.summary import Summary, format_columns, format_list
from mislogit.theory.constants import HighDimConstants

TITLES = {
    "logit": "Logistic regression",
    "probit": "Probit regression",
    "cloglog": "Complementary log-log regression",
    "cauchit": "Cauchit regression",
}
METHOD_NAMES = {
    "mle": "maximum likelihood",
    "firth": "Firth's penalised likelihood",
    "flic": "Firth's penalised likelihood, with the intercept corrected (FLIC)",
    "flac": "Firth's penalised likelihood, with an added covariate (FLAC)",
    "mdypl": "maximum Diaconis-Ylvisaker prior penalised likelihood (mDYPL)",
}
FEW_CLUSTERS = 15
FEW_DF = 3


def summarise(solution: Solution, columns: Mapping[str, Floats], level: float) -> Summary:
    """`columns` are those of `Fit.to_frame`."""
    table = {"term": list(solution.names)} | format_columns(columns, level)
    return Summary(
        TITLES[solution.link], _facts(solution), table, _notes(solution) + _size_notes(solution, columns)
    )


def _format_count(value: float) -> str:
    return f"{value:,.0f}" if abs(value - round(value)) < 1e-9 * value else f"{value:,.1f}"


def _facts(solution: Solution) -> dict[str, str]:
    estimate = solution.estimate
    people, events = _format_count(estimate.total), _format_count(estimate.events)
    data = f"{people} observations"
    if people != _format_count(solution.n_rows):
        data += f" in {solution.n_rows:,} rows"
    if solution.n_clusters is not None:
        data += f" in {solution.n_clusters:,} clusters"
    if solution.sampled:
        data += f", with sampling weights; {estimate.events / estimate.total:.1%} weighted events"
    else:
        data += f", {events} events"
    facts = {
        "Event": solution.event,
        "Data": data + ("; with an offset" if solution.has_offset else ""),
        "Method": METHOD_NAMES[solution.method] + ", rescaled for many predictors" * solution.rescaled,
        "Covariance": _describe_covariance(solution),
    }
    if solution.covariance is not None:
        facts["Test"] = _describe_test(solution)
    facts["Log-likelihood"] = f"{estimate.loglik:.3f}"
    if solution.dropped_rows is not None and len(solution.dropped_rows):
        rows = solution.dropped_rows
        facts["Dropped rows"] = f"{len(rows):,} with missing values, at {format_list(rows)}"
    if dropped := dropped_columns(solution):
        facts["Dropped columns"] = f"{len(dropped):,} collinear: {format_list(dropped)}"
    return facts


def dropped_columns(solution: Solution) -> tuple[str, ...]:
    names, columns = solution.encoding.names, solution.estimate.scaling.columns
    return () if columns is None else tuple(names[j] for j in np.setdiff1d(np.arange(len(names)), columns))


def _describe_covariance(solution: Solution) -> str:
    if solution.covariance is None:
        return "none"
    kind = solution.covariance.kind
    if kind == "highdim":
        return "from the high-dimensional theory, which assumes the model"
    if kind == "model":
        return "inverse Fisher information, which assumes the model"
    if solution.n_clusters is not None:
        return "cluster-robust (CR2 sandwich)" if kind == "robust" else f"clustered {kind.upper()} sandwich"
    return (
        f"robust ({robust_kind(solution.link).upper()} sandwich)"
        if kind == "robust"
        else f"{kind.upper()} sandwich"
    )


def _describe_test(solution: Solution) -> str:
    if solution.uses_profile:
        return "penalised likelihood ratio, with profile intervals"
    if solution.require_covariance().df is None:
        return "Wald, against the normal"
    return "Wald, against t with Satterthwaite's df"


def describe_blind(solution: Solution) -> str | None:
    """The coefficients that have no clustered standard error, if there are any."""
    covariance = solution.covariance
    if covariance is None or covariance.blind is None:
        return None
    names = solution.names
    blind = format_list(repr(names[j]) for j in np.flatnonzero(np.isnan(covariance.errors())))
    return (
        f"These coefficients cannot be estimated without one particular cluster: {blind}. Their variation "
        "between clusters is unknown, so their standard errors and p-values are NaN. The others are valid."
    )


def describe_constants(constants: HighDimConstants) -> str:
    return f"p / n = {constants.kappa:.3g}, with an estimated signal (gamma) of {constants.gamma:.3g}"


def _size_notes(solution: Solution, columns: Mapping[str, Floats]) -> list[str]:
    """What was done, or was not, about the number of predictors."""
    estimate = solution.estimate
    if solution.profiled:
        names = format_list(solution.names[j] for j in solution.profiled)
        return [f"Profiles are slow with this many coefficients, so only {names} had one."]
    if solution.profiled is not None:
        return [
            "Profiles are slow with this many coefficients, so the tests are Wald's, which are timid for a "
            "separating term. lr_test(term) gives its penalised likelihood-ratio test."
        ]
    if solution.rescaling is not None:
        constants, alpha = solution.rescaling.constants, solution.rescaling.constants.alpha
        estimator = "maximum likelihood" if solution.method == "mle" else "mDYPL"
        cause = f"At {describe_constants(constants)}, {estimator} multiplies the slopes by {alpha:.4g}."
        if dominant := solution.rescaling.dominant:
            names = format_list(solution.names[j] for j in dominant.columns)
            cause = f"{names}: strong and far from normal, so estimated apart from the other slopes. {cause}"
        if solution.rescaled:
            offered = solution.method == "mle" or solution.link == "logit"
            plain = f' method="{solution.method}" gives the plain estimates.' * offered
            return [
                f"{cause} They and their standard errors were divided by that, and the intercept was "
                f"adjusted to match.{plain}"
            ]
        return [
            f"{cause} coef, std err and predict are mDYPL's own. The tests, intervals and odds ratios are "
            "for the rescaled column, which undoes that. rescale=True makes it coef."
        ]
    kappa = estimate.scaling.slopes / estimate.total
    if solution.method != "mle" or estimate.scaling.slopes < MANY_SLOPES or "se" not in columns:
        return []
    # The inflation is a little over 1 + kappa, so this is about the worst bias in standard errors.
    bias = kappa * np.fmax.reduce(np.abs(columns["coef"] / columns["se"])[estimate.scaling.intercept :])
    if not (has_many_predictors(estimate) or bias > 0.5):
        return []
    return [
        f"At p / n = {kappa:.3g} maximum likelihood overstates effects, so the intervals of strong ones "
        'cover too seldom. rescale=True corrects all slopes by one factor, method="firth" each by its own.'
    ]


def _notes(solution: Solution) -> list[str]:
    notes = []
    if blind := describe_blind(solution):
        notes.append(blind)
    if solution.covariance is not None and (solution.n_clusters or FEW_CLUSTERS) < FEW_CLUSTERS:
        notes.append(f"With fewer than {FEW_CLUSTERS} clusters, the tests are only rough.")
    if solution.separation is not None and solution.separation.kind != "none":
        notes.append(solution.separation.describe())
    if references := solution.encoding.references:
        notes.append(
            f"Reference levels: {format_list(f'{term} = {level}' for term, level in references.items())}."
        )
    if units := solution.encoding.units:
        notes.append(f"Units: {format_list(f'{name} in {unit}' for name, unit in units.items())}.")
    df = None if solution.covariance is None else solution.covariance.df
    if df is not None and solution.n_clusters is None and not solution.sampled and (df < FEW_DF).any():
        notes.append(
            f"Under {FEW_DF} df, a robust error rests on a handful of rows and its test has little power. "
            'If you trust the model, use lr_test() and conf_int(method="profile") there.'
        )
    return notes
