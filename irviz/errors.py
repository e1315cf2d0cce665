"""The errors that irviz expects, and shows to the user without a traceback."""


class IrvizError(Exception):
    """Something wrong with the input, the compiler or the request, with its place where there is one."""

    def __init__(self, message: str, file: str = "", line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.column = column

    def __str__(self) -> str:
        return diagnostic("error", self.message, self.file, self.line, self.column)


class UsageError(IrvizError):
    """A wrong call, such as a step that the trace doesn't have."""


class Cancelled(Exception):
    """The user stopped a piece of long work."""


def diagnostic(severity: str, message: str, file: str = "", line: int = 0, column: int = 0) -> str:
    """`file:line:column: severity: message`, as compilers write it and editors read it."""
    place = ":".join(str(part) for part in (file, line, line and column) if part)
    return f"{place or 'irviz'}: {severity}: {message}"
