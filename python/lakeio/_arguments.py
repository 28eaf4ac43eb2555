"""Spells Python values as the text and JSON of the C API. The library judges their meaning."""

from __future__ import annotations

import json
import numbers
import operator
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from lakeio._errors import InvalidInput

Location: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
Options: TypeAlias = Mapping[str, str | int | bool | os.PathLike[str]]


def text(value: str) -> bytes:
    if not isinstance(value, str):
        raise InvalidInput(f"a name must be a str, not {type(value).__name__}")
    if "\0" in value:
        raise InvalidInput(f"the name {value!r} holds a NUL character")
    try:
        return value.encode()
    except UnicodeEncodeError:
        # The original error would show the text, which may hold a secret.
        raise InvalidInput("a name, path or option is not valid Unicode") from None


def request(**fields: object) -> bytes:
    """Encodes a JSON request, leaving out the fields that are None."""
    present = {key: value for key, value in fields.items() if value is not None}
    return text(json.dumps(present, ensure_ascii=False, default=_integer))


def _integer(value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InvalidInput(f"expected text or a number, not {type(value).__name__}") from None


def name_list(names: Names | None) -> list[str] | None:
    if names is None:
        return None
    if isinstance(names, str):
        return [names]
    if not isinstance(names, Iterable):
        raise InvalidInput(f"expected a list of column names, not {type(names).__name__}")
    return list(names)


def location(value: Location) -> str:
    """Anchors a local path, so that a later change of directory does not move it."""
    spelled = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(spelled, str):
        raise InvalidInput(f"a location must be a str or a path, not {type(value).__name__}")
    if not spelled or ":" in spelled:
        return spelled
    path = Path(spelled)
    return str(path.expanduser() if path.parts[:1] == ("~",) else path.absolute())


def option_texts(options: Options | None) -> dict[str, str] | None:
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise InvalidInput(f"options must be a dict, not {type(options).__name__}")
    return {str(key): _option_text(key, value) for key, value in options.items()}


def _option_text(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, str | numbers.Integral):
        return str(value)
    raise InvalidInput(f"option {key!r} must be a str, int or bool, not {type(value).__name__}")


def environment() -> dict[str, str]:
    """The variables of the stores, which Go would see only as they were when it was loaded."""
    return {key: value for key, value in os.environ.items() if key.startswith(("AWS_", "HADOOP_"))}
