"""Keywords become options of the command line, and options in messages become keywords again."""

import json
import os
import re
import shlex
from typing import Any, Iterator, Mapping

import numpy as np
import pandas as pd

from .errors import BadInput

SECTION_OF = {
    **dict.fromkeys(["target", "together", "inputs", "exclude", "categories", "group_by",
                     "random_intercept", "weights", "sigma", "test", "transform", "bounds",
                     "outliers", "duplicates", "missing", "lines"], "data."),
    **dict.fromkeys(["keep_data", "keep_models"], "output."),
}
# The options that Python has too, besides those named after a key above.
ARGUMENT_OF = {"-o": "output=", "--output": "output=", "--overwrite": "overwrite=True",
               "--model": "model=", "--data": "data=", "--draws": "draws=", "--seed": "seed=",
               "--for": "input=", "--runs": "n=", "-n": "n=", "--candidates": "candidates=",
               "--slopes": "slopes=True", "--together": "together=True",
               "'marlik predict'": "study.predict",
               "'marlik show RESULTS --csv'": "study.ranking",
               "'marlik effects RESULTS'": "study.effects"}
OPTION = re.compile(r"""'marlik\ [^']*'                              # a whole command
                        | '--set\ (?P<key>[\w.]+)=(?P<value>[^']*)'
                        | '--(?P<option>[a-z-]+)\ (?P<word>[^']*)'
                        | --sigma\ (?P<column>'.*'|\S+)(?=\ meant)
                        | --lines\ (?P<lines>\d+\.\.\d*)
                        | (?<=set\ |\ in\ )data\.(?P<advised>[a-z_]+)(?!\.?\w)
                        | --set\ (?P<path>[\w.]+)(=(?P<setting>[\w.]*\w)|:\ (?P=path)(?=\ ))?
                        | (?<![\w/'.-])(?P<alone>--[a-z][a-z-]*|-[no])(\ NAME)?(?![\w/'-])""",
                    re.VERBOSE)


def plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, (range, np.ndarray, np.generic, pd.Index, pd.Series)):
        return np.asarray(value).tolist()
    raise BadInput(f"a setting cannot be a {type(value).__name__}")


def by_path(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Such as {"data.inputs": [...]}. A dict sets keys one by one, so a config's others stay."""
    paths: dict[str, Any] = {}
    for key, value in settings.items():
        path = (prefix or SECTION_OF.get(key, "")) + key
        if isinstance(value, dict):
            paths.update(by_path(value, f"{path}."))
        elif value is not None:
            paths[path] = value
    return paths


def options_for(paths: Mapping[str, Any]) -> Iterator[str]:
    for path, value in paths.items():  # JSON is YAML
        yield f"--set={path}={json.dumps(value, default=plain, ensure_ascii=False)}"


def keyword_for(path: str, text: str) -> str:
    """The argument that gives the key at `path` this value."""
    literal = {"true": "True", "false": "False"}.get(text, text)
    value = f'"{text}"' if re.fullmatch(r"[a-z]\w*|\d+[KMGT]|.*\.\..*", literal) else literal
    section, _, key = path.rpartition(".")
    if SECTION_OF.get(key, "") + key == path:
        return f"{key}={value}"
    return f'{section}={{"{key}": {value}}}'


def argument_for(option: re.Match) -> str:
    if option["key"] or option["setting"]:
        return keyword_for(option["key"] or option["path"], option["value"] or option["setting"])
    if option["column"]:
        return f"sigma={shlex.split(option['column'])[0]!r}"
    if option["lines"]:
        return keyword_for("data.lines", option["lines"])
    if option["advised"] in SECTION_OF:
        return f"{option['advised']}="
    if option["path"]:
        return option["path"].removeprefix(SECTION_OF.get(option["path"].split(".")[-1], ""))
    key = (option["option"] or option["alone"] or "").lstrip("-").replace("-", "_")
    if key in SECTION_OF and option[0] not in ARGUMENT_OF:
        return keyword_for(SECTION_OF[key] + key, option["word"] or "")
    return ARGUMENT_OF.get(option[0], option[0])


def for_python(text: str) -> str:
    """marlik's words, with Python's arguments in place of its options."""
    return OPTION.sub(argument_for, text)
