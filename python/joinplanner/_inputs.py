"""Tells texts from paths."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, Union

StrPath = Union[str, "os.PathLike[str]"]
#: A text, a JSON document as a dict, or a path.
Input = Union[StrPath, Mapping[str, Any]]
#: The same, or several paths.
Inputs = Union[Input, Iterable[StrPath]]

# No SQL, JSON or plan is a single word with a slash or an extension.
_PATH = re.compile(r"[^\s{]*([/\\][^\s{]*|\.\w+)")


def one(value: Input, name: str) -> tuple[str, str] | str:
    """A text with the name that messages give it, or a path."""
    if isinstance(value, Mapping):
        return name, json.dumps(value, indent=1, default=str)
    if isinstance(value, str) and not _is_path(value):
        return name, value
    return path(value)


def several(value: Inputs, name: str) -> tuple[str, str] | list[str]:
    """A text with its name, or a list of paths."""
    if isinstance(value, (str, bytes, os.PathLike, Mapping)):
        found = one(value, name)
        return [found] if isinstance(found, str) else found
    return [path(item) for item in value]


def path(value: StrPath) -> str:
    return os.path.expanduser(value)  # noqa: PTH111 (Path would respell it)


def _is_path(text: str) -> bool:
    is_short_line = len(text) < 4096 and "\n" not in text
    return is_short_line and (bool(_PATH.fullmatch(text)) or os.path.exists(text))  # noqa: PTH110
