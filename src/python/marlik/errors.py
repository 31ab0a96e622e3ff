"""marlik's failures as exceptions, each with marlik's own message."""


class Error(Exception):
    """Exit code 1: a fault of the machine, such as a full disk."""


class BadInput(Error, ValueError):
    """Exit code 2: the data, the settings or the results file must change."""


class Stopped(Error):
    """Exit code 75: the job saved its work, and the same call resumes it."""


def error_for(code: int, message: str) -> Error:
    kinds: dict[int, type[Error]] = {2: BadInput, 75: Stopped}
    return kinds.get(code, Error)(message)
