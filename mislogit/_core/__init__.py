"""The compiled kernels. Their sources are in src/."""

try:
    import mislogit._core.simd  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        f"mislogit was imported from an unbuilt source tree ({__path__[0]}). Start Python in another "
        "folder to use the installed package, or use `uv run` here, which builds this one."
    ) from error
