from mislogit._core.columns import Columns
from mislogit._types import Floats, Indices, Matrix

def measure_dense(
    X: Matrix, shift: Floats, weight: Floats, residual: Floats, threads: int
) -> tuple[Floats, Floats, Floats, Floats]: ...
def copy_dense(
    X: Matrix, centre: Floats, factor: Floats, weight: Floats, out: Columns, threads: int
) -> None: ...
def measure_sparse(
    data: Floats,
    indices: Indices,
    indptr: Indices,
    by_row: bool,
    shift: Floats,
    weight: Floats,
    residual: Floats,
) -> Floats: ...
def copy_sparse(
    data: Floats,
    indices: Indices,
    indptr: Indices,
    by_row: bool,
    centre: Floats,
    factor: Floats,
    weight: Floats,
    out: Columns,
) -> None: ...
