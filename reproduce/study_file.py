"""A study's YAML file, read as it was typed."""

from pathlib import Path
from typing import Any

import yaml

from reproduce.datasets.registry import DATASETS
from reproduce.datasets.sources import BUILT_IN_SOURCES
from reproduce.errors import InputError
from reproduce.models.catalog import CATALOG

KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text for `Study` to convert: to YAML, the word `no` is false, 010 is 8."""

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


def read_study_file(file: Path) -> dict[str, Any]:
    """The file's keys, with its relative paths made to start from its own folder."""
    try:
        content = yaml.load(file.read_bytes(), _TextLoader)
    except yaml.reader.ReaderError as error:
        raise InputError(f"The study {file} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the study {file}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"The study {file} must hold lines such as 'seed: 0'.")
    for key in content.keys() & {"sources", "datasets", "models"}:
        value, folder = content[key], file.parent
        if isinstance(value, list):
            content[key] = [_located(key, spec, folder) for spec in value]
        else:
            content[key] = _located(key, value, folder)
    return content


def _located(key: str, spec: object, folder: Path) -> object:
    if not isinstance(spec, str) or not spec.strip():
        return spec  # for `Study` to judge
    spec = spec.strip()

    def beside(path: str) -> str:
        # In the current folder it stays as typed: the folder ./bundled is not the name bundled.
        return path if path.startswith("~") or folder == Path() else str(folder / path)

    if key != "models":
        return (
            spec if spec in (BUILT_IN_SOURCES if key == "sources" else DATASETS) else beside(spec)
        )
    name, equals, checkpoint = spec.partition("=")
    if equals and name in CATALOG:
        return f"{name}={beside(checkpoint)}"
    if spec.startswith("hf:"):
        local = beside(spec.removeprefix("hf:"))
        return f"hf:{local}" if Path(local).is_dir() else spec
    return beside(spec) if spec.rpartition(":")[0].endswith(".py") else spec
