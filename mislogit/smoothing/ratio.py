"""The ratio of two kernel density estimates (Hjort 1990, Remark N)."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from mislogit._core.local import log_ratios
from mislogit._core.neighbours import KERNELS
from mislogit.data import as_problem
from mislogit.errors import InputError
from mislogit.report.lazy import read_only
from mislogit.report.summary import Summary, format_list, format_number
from mislogit.runtime.caller import warn
from mislogit.runtime.options import check_choice, check_flag
from mislogit.runtime.threads import count_threads
from mislogit.smoothing.bandwidth import class_bandwidths
from mislogit.smoothing.curve import Curve
from mislogit.smoothing.evaluation import Smoother
from mislogit.smoothing.sample import as_bandwidth, as_points, as_sample


@dataclass(frozen=True, repr=False, eq=False)
class DensityRatioFit(Curve):
    """What `density_ratio_fit` returns. It holds its own copy of the data.

    Attributes
    ----------
    at : ndarray
        The points of `prob`, one a row.
    bandwidth : ndarray
        A row for the non-events and one for the events, with an entry for each predictor.
    kernel : str
    """

    _seconds_a_pair = 1.5e-9

    def _smoother(self) -> Smoother:
        others, events = (self._sample.of_class(c).neighbours(self.kernel, self.bandwidth[c]) for c in (0, 1))
        return partial(log_ratios, others, events)

    def summary(self) -> Summary:
        """The estimates at up to 20 of the points."""
        others, events = (format_list(map(format_number, widths)) for widths in self.bandwidth)
        return self._summary(
            "Ratio of class densities", {"Bandwidth": f"{others} for non-events; {events} for events"}
        )


def density_ratio_fit(
    X: Any,
    y: Any,
    at: Any = None,
    bandwidth: Any = None,
    *,
    kernel: str = "gaussian",
    freq_weights: Any = None,
    trials: Any = None,
    event: Any = None,
    missing: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> DensityRatioFit:
    """Estimate the probability of an event from a kernel density estimate for each class.

    Parameters
    ----------
    X, y, at, kernel, freq_weights, trials, event, missing, threads, progress
        As in `local_fit`.
    bandwidth : float or pair, optional
        One number for both classes, or a pair: the non-events' and then the events'. Each of the pair is
        as in `local_fit`. By default, the pair with the best leave-one-out likelihood of the labels.

    Returns
    -------
    DensityRatioFit

    Examples
    --------
    >>> import mislogit as ml
    >>> ml.density_ratio_fit([0, 1, 2, 3], [0, 0, 1, 1], at=[1, 1.5], bandwidth=1).prob.round(3)
    array([0.316, 0.5  ])
    """
    kernel = check_choice("kernel", kernel, KERNELS)
    workers, progress = count_threads(threads), check_flag("progress", progress)
    problem = as_problem(X, y, freq_weights=freq_weights, trials=trials, event=event, missing=missing)
    sample, rows = as_sample(problem)
    points = read_only(rows if at is None else as_points(at, problem.encoding))
    if bandwidth is None:
        widths = class_bandwidths(sample, kernel, workers)
    else:
        pair = _as_pair(bandwidth)
        widths = np.array([as_bandwidth(one, problem.encoding.names) for one in pair])
        if widths.shape[1] == 2 and all(isinstance(one, Real) for one in pair) and pair[0] != pair[1]:
            warn(
                "bandwidth is read as one number for the non-events and one for the events, not one for each "
                "column. A pair of lists says which you mean: ([a, b], [a, b]) or ([a, a], [b, b])."
            )
    result = DensityRatioFit(
        points, read_only(widths), kernel, sample, problem.encoding, problem.event, threads, progress
    )
    if at is not None:
        result._values  # noqa: B018  (so that a warning comes from this call)
    return result


def _as_pair(bandwidth: Any) -> list[Any]:
    listed = isinstance(bandwidth, (list, tuple)) or (isinstance(bandwidth, np.ndarray) and bandwidth.ndim)
    pair = list(bandwidth) if listed else [bandwidth]
    if len(pair) not in (1, 2):
        raise InputError(
            f"bandwidth must be one number, or a pair for the non-events and the events; got {len(pair)} "
            "entries. For one in each column, pass a pair of lists."
        )
    return [pair[0], pair[-1]]
