"""What the two smoothers' results share."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from mislogit._core.local import FAR, FITTED, SEPARATED
from mislogit._types import Floats
from mislogit.data import Encoding
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy
from mislogit.report.summary import Summary, format_list, format_number
from mislogit.runtime.threads import count_threads
from mislogit.smoothing.evaluation import Evaluator, Smoother
from mislogit.smoothing.sample import Sample, as_points

STATUSES = {FITTED: "ok", SEPARATED: "separated", FAR: "far"}
SHOWN = 20


@dataclass(frozen=True, repr=False, eq=False)
class Curve:
    """It holds its own copy of the data.

    Attributes
    ----------
    at : ndarray
        The points of `prob`, one a row.
    bandwidth : ndarray
    kernel : str
    """

    at: Floats
    bandwidth: Floats
    kernel: str
    _sample: Sample
    _encoding: Encoding
    _event: str
    _threads: int | None
    _progress: bool
    _seconds_a_pair: ClassVar[float]

    def _smoother(self) -> Smoother:
        """Its rows start with a status and the log-odds."""
        raise NotImplementedError

    def _evaluate(self, points: Floats) -> tuple[Floats, bool]:
        label = "smoothing" if self._progress else None
        narrowest = self.bandwidth if self.bandwidth.ndim == 1 else np.minimum(*self.bandwidth)
        rows, threads = len(self._sample.counts), count_threads(self._threads)
        return Evaluator(self._smoother, rows, narrowest, self._seconds_a_pair, threads, label).at(points)

    def _evaluate_new(self, X: Any) -> Floats:
        return self._evaluate(as_points(X, self._encoding))[0]

    @lazy
    def _values(self) -> tuple[Floats, bool]:
        return self._evaluate(self.at)

    @lazy
    def prob(self) -> Floats:
        """The probability of an event at each point, or NaN far from all data."""
        return scipy.special.expit(self._values[0][:, 1])

    @lazy
    def status(self) -> Any:
        """For each point: "ok", "separated" where Firth's estimate stands in, or "far"."""
        return np.array([STATUSES[code] for code in sorted(STATUSES)])[self._values[0][:, 0].astype(np.intp)]

    @property
    def exact(self) -> bool:
        """False if the points were so many that some were interpolated, to about six digits."""
        return self._values[1]

    def predict(self, X: Any) -> Floats:
        """The probabilities at new points. Those far from all data are NaN, with a warning."""
        return scipy.special.expit(self._evaluate_new(X)[:, 1])

    def _estimates(self) -> dict[str, Floats]:
        return {"prob": self.prob}

    def _table(self) -> dict[str, Any]:
        results = self._estimates() | {"status": self.status}
        taken = {"point", *results}
        names = [f"at {name}" if name in taken else name for name in self._encoding.names]
        return {"point": np.arange(len(self.at))} | dict(zip(names, self.at.T, strict=True)) | results

    def to_frame(self, backend: str = "pandas") -> Any:
        """A row for each point, as a pandas, polars or Arrow frame."""
        return make_frame(self._table(), backend)

    def _summary(self, title: str, facts: dict[str, str]) -> Summary:
        shown = np.unique(np.linspace(0, len(self.at) - 1, min(SHOWN, len(self.at))).astype(np.intp))
        cells = {
            heading: list(map(format_number if values.dtype.kind == "f" else str, values[shown]))
            for heading, values in self._table().items()
        }
        notes = [f"{len(shown)} of {len(self.at):,} points are shown."] if len(shown) < len(self.at) else []
        for status, meaning in (("separated", "have Firth's estimate"), ("far", "have no data near them")):
            if count := np.count_nonzero(self.status == status):
                notes.append(f'The points marked "{status}" {meaning}: {count:,} in all.')
        common = {
            "Event": self._event,
            "Observations": f"{self._sample.counts.sum():,.0f}",
            "Kernel": self.kernel,
        }
        return Summary(title, common | facts, cells, notes)

    def __repr__(self) -> str:
        bandwidth = format_list(map(format_number, self.bandwidth.ravel()))
        return f"<{type(self).__name__} at {len(self.at):,} points: {self.kernel}, bandwidth [{bandwidth}]>"
