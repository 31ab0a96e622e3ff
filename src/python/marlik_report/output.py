"""Files are checked before anything is drawn, and appear under their names only when whole."""

import os
from pathlib import Path
from typing import Iterable, Optional

from .failure import BadInput, Failure


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    for each in inputs:
        if os.path.exists(path) and os.path.exists(each) and path.samefile(each):
            raise BadInput(f"the output {path} would replace the input {each}; name another file")
    real = Path(os.path.realpath(path))
    if os.path.isdir(path):
        raise BadInput(f"cannot write {path}: it is a folder")
    if is_stream(path):
        return
    if real.exists() and real.suffix.lower() != path.suffix.lower():
        raise BadInput(f"the output {path} is a link to {real}, a file of another kind")
    if not os.path.isdir(real.parent):
        raise BadInput(f"cannot write {path}: there is no folder {real.parent}")
    if not os.access(real.parent, os.W_OK) or real.exists() and not os.access(real, os.W_OK):
        raise BadInput(f"cannot write {path}: Permission denied")


def check_page(path: Path, inputs: Iterable[Path]) -> None:
    """Under any other name it might replace a config, or the results of another job."""
    check_output(path, inputs)
    if not is_stream(path) and path.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"the page's name must end in .html, and {path} does not; for figures as "
                       "PDF or PNG, use --figures FOLDER")


def is_stream(path: Path) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make the folder {path}: {error.strerror}")


def permissions_of(*sources: Optional[Path]) -> int:
    """The most that a file may have which shows their rows. The owner's are always among them."""
    limit = 0o777
    for source in sources:
        limit &= source.stat().st_mode if source else limit
    return limit | 0o700


def write_whole(path: Path, content: bytes, limit: int) -> None:
    real = Path(os.path.realpath(path))  # so that a link is followed and not replaced
    temporary = real.with_name(f".marlik-report.{os.urandom(6).hex()}")
    try:
        if is_stream(path):
            path.write_bytes(content)
            return
        try:
            temporary.touch(0o666 & limit)
            temporary.write_bytes(content)
            if real.exists():
                temporary.chmod(real.stat().st_mode & limit)
            temporary.replace(real)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}")
