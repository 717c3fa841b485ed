"""Checks on a scan's `missing_code`, since a code that is read as a value spoils every test unseen."""

from collections.abc import Iterable
from math import nan
from numbers import Real
from typing import Any

import numpy as np

from mislogit.batch.candidates import Candidates
from mislogit.data.frame import Frame
from mislogit.data.libraries import is_sparse
from mislogit.errors import InputError, MislogitWarning
from mislogit.runtime.caller import warn

USUAL_CODES = (-1, -9, -127, -128)  # of the common readers of genotypes
SAMPLED_ROWS, SAMPLED_COLUMNS = 1024, 16


def read_code(missing_code: Any, dtype: Any) -> float:
    """NaN if there is none. `dtype` is the candidates', if they have one."""
    if missing_code is None:
        return nan
    if not isinstance(missing_code, Real) or np.isinf(code := float(missing_code)):
        raise InputError(f"missing_code must be one finite number; got {missing_code!r}.")
    if isinstance(dtype, np.dtype) and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if code < limits.min or code > limits.max:
            raise InputError(
                f"The candidates are {dtype}, which cannot hold missing_code={code:g}. A cast would have "
                f"made it {(int(code) - limits.min) % 2**limits.bits + limits.min}; pass the code as stored."
            )
    return code


def refuse_coded_covariates(frame: Frame, names: Iterable[str], code: float) -> None:
    """A covariate from the candidates' own frame, such as a lead variant, is likely to be coded as they are.

    A code lies beyond the real values, so one that is among them is taken for a value.
    """
    for name in names:
        column = frame.column(name)
        values = column.values if column.missing is None else column.values[~column.missing]
        if (
            column.kind == "number"
            and (values == code).any()
            and code in (np.nanmin(values), np.nanmax(values))
        ):
            raise InputError(
                f"{column.label} holds the missing_code {code:g}, which applies only to candidates. Replace "
                "it with NaN, or if it is a real value, pass the covariates as a frame of their own."
            )


def warn_of_unnamed_code(candidates: Candidates) -> None:
    """From a corner of the data, so that it costs next to nothing."""
    if candidates.source is None or is_sparse(candidates.source):
        return
    if isinstance(candidates.source, np.ndarray):
        corner = candidates.source[:SAMPLED_ROWS, :SAMPLED_COLUMNS]
        candidates = Candidates(corner, *corner.shape)
    corner = candidates.block(0, SAMPLED_COLUMNS, None)[0][:SAMPLED_ROWS]
    if not (corner == 2).any():
        return
    for values in corner.T:
        if (least := values.min()) in USUAL_CODES and values.max() == 2:
            rest = values[values != least]
            if rest.min() == 0 and 2 * len(rest) > len(values):
                warn(
                    f"The candidates look like genotypes with {least:g} for a missing call, but it is read "
                    f"as a value. Pass missing_code={least:g}, or missing_code=np.nan if it is one.",
                    MislogitWarning,
                )
                return
