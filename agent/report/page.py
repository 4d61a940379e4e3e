"""Fills a template and writes it as one file that needs nothing else."""

from __future__ import annotations

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from agent import wording
from agent.report.phrases import quoted_flags
from sparkbasics.files import make_folder, write_atomically

_TEMPLATES = Environment(
    loader=PackageLoader("agent.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    number=wording.number,
    percent=wording.percent,
    quantity=wording.quantity,
    count=wording.count,
    duration=wording.duration,
    listing=wording.listing,
    capitalised=wording.capitalised,
    quoted_flags=quoted_flags,
)


def render_page(template: str, /, **context: object) -> str:
    """`template` is a file of templates/ that extends base.html."""
    return _TEMPLATES.get_template(template).render({"report_kind": template.partition("/")[0], **context})


def write_page(path: Path, template: str, /, **context: object) -> Path:
    page = render_page(template, **context)
    make_folder(path.parent)
    write_atomically(path, page)
    return path
