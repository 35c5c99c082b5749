"""Reads a TOML file into a validated model."""

import tomllib
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from tercet.core.errors import InputError
from tercet.core.files import StrPath, decode, existing_file, unix_lines


class StrictModel(BaseModel):
    """Frozen, and refuses unknown keys, so that a mistyped setting is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


Model = TypeVar("Model", bound=BaseModel)


def read_prose(path: StrPath) -> str:
    """Read a file that people edit by hand, in UTF-8 or UTF-16."""
    return unix_lines(decode(existing_file(path).read_bytes(), path))


def parse_toml(text: str, model: type[Model], path: StrPath) -> Model:
    """Validate TOML text. `path` is only for messages."""
    try:
        return model.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"This is not valid TOML: {error}.", "Mend it there.", path=path) from None
    except ValidationError as error:
        problems = [_describe(item["loc"], item["type"], item["msg"]) for item in error.errors()]
        raise InputError("; ".join(problems[:5]) + ".", "Mend the file.", path=path) from None


def _describe(location: tuple[int | str, ...], kind: str, message: str) -> str:
    place = " ".join(f"no. {part + 1}" if isinstance(part, int) else part for part in location)
    if kind == "extra_forbidden":
        message = "there is no such setting"
    return f"{place}{': ' if place else ''}{message.removeprefix('Value error, ')}"
