"""Tables as data frames."""

from collections.abc import Mapping
from typing import Any

from mislogit.runtime.extras import require
from mislogit.runtime.options import check_choice


def make_frame(columns: Mapping[str, Any], backend: str = "pandas") -> Any:
    """A pandas, polars or Arrow frame. The first column labels the rows, and is pandas' index."""
    import narwhals

    backend = check_choice("backend", backend, ("pandas", "polars", "pyarrow"))
    frame = narwhals.from_dict(dict(columns), backend=require(backend, "to_frame()")).to_native()
    return frame.set_index(next(iter(columns))) if backend == "pandas" else frame
