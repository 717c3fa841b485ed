"""A SciPy sparse matrix as CSR or CSC with indices that the kernels can trust."""

from typing import Any

import numpy as np
import scipy

from mislogit._core.inputs import compressed_order
from mislogit._types import Matrix
from mislogit.errors import InputError
from mislogit.runtime.memory import require_memory


def _malformed(X: Any) -> InputError:
    return InputError(
        f"The sparse X is malformed: its index arrays do not describe a matrix of shape {X.shape}. "
        "Build it again from its values and their rows and columns."
    )


def _to_csr(X: Any) -> Any:
    # SciPy's converters trust the indices as our kernels do, but its constructors check them.
    try:
        if X.format == "coo":
            X = scipy.sparse.coo_array((X.data.astype(np.float64, copy=False), X.coords), shape=X.shape)
        elif X.format in ("bsr", "csr"):
            X = X.copy()
            X.check_format(full_check=True)
        return (X.reshape(-1, 1) if X.ndim == 1 else X).tocsr()
    except ValueError as error:
        raise _malformed(X) from error


def read_sparse(X: Any) -> Matrix:
    if X.dtype.kind not in "fiub" or X.ndim > 2:
        raise InputError(f"A sparse X must be a matrix of real numbers; got {X.dtype} and shape {X.shape}.")
    if X.format not in ("csr", "csc") or X.ndim == 1:
        X = _to_csr(X)
    lines, width = X.shape if X.format == "csr" else X.shape[::-1]
    if (
        X.indptr.shape != (lines + 1,)
        or X.indices.shape != (X.data.size,)
        or X.data.ndim != 1
        or not {X.indptr.dtype.kind, X.indices.dtype.kind} <= {"i", "u"}
    ):
        raise _malformed(X)
    narrow = X.indptr.dtype == X.indices.dtype == np.int32 and max(X.shape) < 2**31
    copies = (X.data.dtype != np.float64) + (not narrow and X.indices.dtype != np.int64)
    require_memory(copies * X.data.size, "A float64 copy of X's {} entries", "Use fewer", X.data.size)
    indptr, indices = (
        np.require(a, np.int32 if narrow else np.int64, ("C", "A")) for a in (X.indptr, X.indices)
    )
    order = compressed_order(indptr, indices, width - 1)
    if order < 0:
        raise _malformed(X)
    data, stored = np.require(X.data, np.float64, ("C", "A")), indptr[-1]
    container = scipy.sparse.csr_array if X.format == "csr" else scipy.sparse.csc_array
    unchanged = data is X.data and indices is X.indices and indptr is X.indptr and stored == len(data)
    if order and unchanged and type(X) is container:
        return X
    matrix = container((data[:stored], indices[:stored], indptr), shape=X.shape, copy=not order)
    if not order:
        matrix.sum_duplicates()
    return matrix
