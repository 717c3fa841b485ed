"""Errors and warnings."""


class MislogitError(Exception):
    """The base of every error that mislogit raises."""


class InputError(MislogitError, ValueError):
    """The data or the options cannot be used as given."""


class CollinearityError(InputError):
    """Some columns are linear combinations of others."""


class SeparationError(MislogitError):
    """The request needs a maximum likelihood estimate, and the data have none."""


class ConvergenceError(MislogitError):
    """An iteration stopped short of its answer."""


class MemoryLimitError(MislogitError, MemoryError):
    """The call would need more memory than is left, so it was not started."""


class MislogitWarning(UserWarning):
    """The base of every warning that mislogit gives."""


class SeparationWarning(MislogitWarning):
    """The data are separated, so Firth's or the mDYPL estimate stands in for maximum likelihood."""
