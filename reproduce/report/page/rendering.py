"""From a template to a page that is one file, in which users' text stays text."""

import base64
import struct
from pathlib import Path
from typing import Any

import jinja2

from reproduce.io.files import atomic_path
from reproduce.metrics.effects.registry import METRICS
from reproduce.report.formats import cell_text
from reproduce.report.page import charts
from reproduce.report.style import Look, model_name

MAX_FIGURE_BYTES = 1_000_000


def write_html(path: Path, template: str, looks: dict[str, Look], **values: object) -> None:
    """Write `template`, filled with `values`, to `path`. `looks` has the marks of its models."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reproduce.report.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"model_name": model_name, "marker_path": charts.marker_path}
    environment.filters["cell_text"] = cell_text
    environment.globals |= {
        "looks": looks,
        "places": {model: place for place, model in enumerate(looks)},
        "metrics": METRICS.values(),
        "charts": charts,
    }
    page = environment.get_template(template).render(values)
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8", newline="\n")


def embedded_figure(folder: Path, name: str) -> dict[str, Any] | None:
    """Return what a template needs to show the PNG file `name` of `folder`, if there is one."""
    if not (folder / name).is_file():
        return None
    png = (folder / name).read_bytes()
    width, height = struct.unpack(">II", png[16:24])
    data = as_base64(png) if len(png) <= MAX_FIGURE_BYTES else None
    return {"name": name, "width": width, "height": height, "data": data}


def as_base64(data: bytes) -> str:
    """Return `data` as it stands in a data: address."""
    return base64.b64encode(data).decode("ascii")
