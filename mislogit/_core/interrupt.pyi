from contextvars import ContextVar

watched: ContextVar[tuple[list[BaseException], ...]]

class Abandoned(BaseException): ...

def poll() -> None: ...
