"""Files are checked before anything is drawn, and appear under their names only when whole."""

import os
from pathlib import Path
from typing import Iterable

from .failure import BadInput, Failure

OWN_SUFFIXES = (".html", ".htm", ".pdf", ".png", ".svg")


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    for each in inputs:
        if os.path.exists(path) and os.path.exists(each) and path.samefile(each):
            raise BadInput(f"the output {path} would replace the input {each}; name another file")
    real = Path(os.path.realpath(path))
    if os.path.isdir(path):
        raise BadInput(f"cannot write {path}: it is a folder")
    if is_stream(path):
        return
    if not os.path.isdir(real.parent):
        raise BadInput(f"cannot write {path}: there is no folder {real.parent}")
    if not os.access(real.parent, os.W_OK) or real.exists() and not os.access(real, os.W_OK):
        raise BadInput(f"cannot write {path}: Permission denied")
    # It might be the config, or the results of another job.
    if real.exists() and real.stat().st_size > 0 and real.suffix.lower() not in OWN_SUFFIXES:
        raise BadInput(f"{path} exists and is not named like a page, so it is not replaced")


def is_stream(path: Path) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make the folder {path}: {error.strerror}")


def write_whole(path: Path, content: bytes) -> None:
    real = Path(os.path.realpath(path))  # so that a link is followed and not replaced
    temporary = real.with_name(f".marlik-report.{os.urandom(6).hex()}")
    try:
        if is_stream(path):
            path.write_bytes(content)
            return
        try:
            temporary.write_bytes(content)
            if real.exists():
                temporary.chmod(real.stat().st_mode)
            temporary.replace(real)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}")
