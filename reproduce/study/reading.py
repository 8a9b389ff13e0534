"""Read a study from its YAML file and the options, and explain any error in the user's terms."""

import difflib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from reproduce.datasets import DATASETS
from reproduce.datasets.sources import BUILT_IN_SOURCES
from reproduce.effects import EFFECTS
from reproduce.errors import InputError
from reproduce.io.files import located_path
from reproduce.io.user_code import names_a_file
from reproduce.models.registry import located_spec
from reproduce.study import Study

UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")  # in pydantic's errors
KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Refuses repeated keys, and leaves values as text: YAML would read `no` as False, 010 as 8."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag in KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = str(key.value).strip().lower()
            if name in seen:
                line = key.start_mark.line + 1
                raise yaml.YAMLError(f"line {line} repeats the key '{key.value}'. Keep only one.")
            seen.add(name)
        return super().construct_mapping(node, deep)


def make_study(file: Path | None = None, options: Mapping[str, Any] | None = None) -> Study:
    """Return the study in the YAML `file`, with those `options` that are not None on top.

    Raises InputError, naming the key, if it is not valid.
    """
    given = {key: value for key, value in (options or {}).items() if value is not None}
    saved = _read_file(file) if file else {}
    # null takes a key's default, but a misspelt key is still refused.
    saved = {k: v for k, v in saved.items() if v is not None or k not in Study.model_fields}
    try:
        return Study.model_validate({**saved, **given})
    except ValidationError as error:
        # Name unknown keys first: a misspelt key also makes the right one missing.
        problems = sorted(error.errors(), key=lambda each: each["type"] not in UNKNOWN_KEY)
        raise InputError(f"Bad study: {'; '.join(map(_explain, problems[:5]))}.") from error


def _explain(problem: Mapping[str, Any]) -> str:
    """Return one of pydantic's errors as a phrase that names the study's key."""
    place, given = problem["loc"], problem["input"]
    key = ".".join(str(part) for part in place if part != "[key]")
    if problem["type"] in UNKNOWN_KEY:
        keys = list(Study.model_fields) if len(place) == 1 else _setting_keys(place[0])
        near = difflib.get_close_matches(str(place[-1]).lower(), keys, n=1)
        hint = f"did you mean '{near[0]}'?" if near else f"the keys are {', '.join(keys)}"
        return f"unknown key '{key}' ({hint})"
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "string_type" and (given is None or isinstance(given, dict)):
        return f"{key}: expected text (put quotes round null, or text with a brace or colon)"
    if problem["type"] == "dataclass_type":
        return f"{key}: expected the keys {', '.join(_setting_keys(place[0]))}"
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "tuple_type":
        message = "expected a list in square brackets"
    if isinstance(given, dict | list):
        return f"{key}: {message}"
    return f"{key}: {message}, got {given!r}"


def _setting_keys(effect: str) -> list[str]:
    return list(EFFECTS[effect].schema.__annotations__)


def _read_file(file: Path) -> dict[str, Any]:
    """Return the file's keys and values, with relative paths made to start from its folder."""
    try:
        content = yaml.load(file.read_bytes(), _TextLoader)
    except yaml.reader.ReaderError as error:
        raise InputError(f"The study {file} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the study {file}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"The study {file} must hold lines such as 'seed: 0'.")
    for key in content.keys() & {"sources", "datasets", "models", *EFFECTS}:
        value, locate = content[key], partial(_located, key, file.parent)
        if isinstance(value, dict):
            content[key] = {word: locate(entry) for word, entry in value.items()}
        elif key not in EFFECTS:
            content[key] = list(map(locate, value)) if isinstance(value, list) else locate(value)
    return content


def _located(key: str, folder: Path, value: object) -> object:
    """Return an entry under a study's `key`, made to start from `folder` if it is a path."""
    # In the current folder, keep the text: pathlib would turn "./bundled" into the name "bundled".
    if not isinstance(value, str) or not value.strip() or folder == Path():
        return value
    text = value.strip()
    if key == "models":
        return located_spec(text, folder)
    is_path = (
        (key == "sources" and text not in BUILT_IN_SOURCES)
        or (key == "datasets" and text not in DATASETS)
        or (key in EFFECTS and names_a_file(text))
    )
    return located_path(text, folder) if is_path else value
