"""The page shell: templates, and figures embedded so that a page needs no network."""

import base64
import json
import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from keelwatch import __version__
from keelwatch.report import wording
from keelwatch.report.drawing import vehicle_svg
from keelwatch.report.style import TEMPLATE, Spec
from keelwatch.support import words
from keelwatch.support.files import PAGE, Kind, opening_bytes, replacing

_HEIGHT = 380
"""Pixels, for a figure that names no height."""
_PLOTLY_PLACE = "<!-- plotly.js -->"
"""The library's megabytes go straight to the file here, and are not copied through the template."""
SCRIPT = Kind("a copy of plotly.js", lambda path: b"plotly.js" in opening_bytes(path, 256))


def write_page(template: str, path: str | os.PathLike[str], **values: Any) -> Path:
    """Fill a template that extends `base.html`, and write it."""
    with replacing(path, PAGE) as file:
        file.writelines(page_parts(template, **values))
    return Path(path)


def page_parts(template: str, *, script_url: str | None = None, **values: Any) -> list[bytes]:
    """A page in UTF-8. It holds its own copy of plotly.js, unless it is to load that from `script_url`."""
    before, needed, after = render(template, script_url=script_url, **values).partition(_PLOTLY_PLACE)
    script = [b"<script>", plotly_script(), b"</script>"] if needed else []
    return [before.encode(errors="replace"), *script, after.encode(errors="replace")]


def render(template: str, **values: Any) -> str:
    """Fill a template. Every value is escaped."""
    return environment().get_template(template).render(values)


def plot(figure: Any, description: str) -> Markup:
    """A Plotly figure, or its `Spec`, as an element that the page draws. `description` is for screen readers."""
    spec: Spec = figure if isinstance(figure, dict) else json.loads(figure.to_json())
    layout = {"height": _HEIGHT} | spec["layout"] | {"template": TEMPLATE, "width": None}
    text = json.dumps({"data": spec["data"], "layout": layout}, default=_packed, separators=(",", ":"), allow_nan=False)
    return Markup(
        '<div class="plot" role="img" aria-label="{}" style="height:{}px"></div>'
        '<script type="application/json">{}</script>'
    ).format(description, layout["height"], Markup(text.replace("<", "\\u003c")))


def _packed(value: Any) -> Any:
    """An array in Plotly's base64 form, which is a third the size of its digits."""
    if isinstance(value, np.generic):
        return value.item()
    dtype = "f4" if value.dtype == np.float32 else "f8"
    packed = {"dtype": dtype, "bdata": base64.b64encode(value.astype(f"<{dtype}").tobytes()).decode()}
    return packed if value.ndim == 1 else packed | {"shape": ",".join(map(str, value.shape))}


@cache
def plotly_script() -> bytes:
    """plotly.js, for whoever serves or stores it at a page's `script_url`."""
    return files("plotly").joinpath("package_data/plotly.min.js").read_bytes()


@cache
def environment() -> Environment:
    """The templates, with their filters."""
    made = Environment(
        loader=PackageLoader("keelwatch.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals.update(
        plot=plot, version=__version__, wording=wording, vehicle=lambda thrusters: Markup(vehicle_svg(thrusters))
    )
    made.filters.update(
        clock=words.clock,
        duration=words.duration,
        quantity=words.quantity,
        counted=words.count,
        listing=words.listing,
        sentence=lambda text: text[:1].upper() + text[1:],
        share=wording.share,
        score=wording.score,
    )
    return made
