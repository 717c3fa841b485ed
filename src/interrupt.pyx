"""Ending long work early. Ctrl-C reaches only the main thread, so the others watch for its failure."""

from contextvars import ContextVar

from cpython.exc cimport PyErr_CheckSignals

# A list of failures for each `parallel_map` that this thread works for.
watched = ContextVar("watched", default=())


class Abandoned(BaseException):
    """Another thread has failed, so this one's result is not wanted."""


def poll():
    """Raise after Ctrl-C, or once the work is abandoned. Long work calls this often."""
    PyErr_CheckSignals()
    if any(watched.get()):
        raise Abandoned
