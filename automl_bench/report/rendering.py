"""Filling the templates, and writing a page as one file that needs no network."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from automl_bench import __version__
from automl_bench.data.wording import counted
from automl_bench.report.escaping import printable
from automl_bench.report.files import Output
from automl_bench.report.text import cell, number, short

ASSETS = Path(__file__).parent / "assets"


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def write_page(output: Output, template: str, **values: Any) -> None:
    output.write(render(template, **values).encode("utf-8", "xmlcharrefreplace"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=cell, number=number, counted=counted, json=_json, short=short)
    environment.globals.update(asset=_asset, plotly=_plotly, version=__version__, zip=zip)
    return environment


def _asset(name: str) -> Markup:
    return Markup((ASSETS / name).read_text(encoding="utf-8"))


def _plotly() -> Markup:
    """plotly.js, as the installed package ships it."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Markup((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8"))


def _json(value: Any) -> Markup:
    """JSON that cannot end the script element which holds it."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))
