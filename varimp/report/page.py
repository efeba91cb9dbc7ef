"""One HTML page that works offline: findings first, then sections of text, tables and charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from varimp.base.errors import RunError
from varimp.report.charts import Chart
from varimp.report.tables import Code, TextTable

_TEMPLATES = Path(__file__).with_name("templates")

Block = str | Code | TextTable | Chart  # a str is a paragraph


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]  # a section without any is left out


@dataclass(frozen=True)
class Page:
    """All text is raw: the template escapes it."""

    title: str
    subtitle: str
    findings: Sequence[str]
    sections: Sequence[Section]


def _plotly_script() -> Markup:
    """The plotly.js that the Python package carries, found without importing the package."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise RunError("charts need plotly, which is not installed. Run: pip install plotly")
    script = (Path(package.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")
    return Markup(script.replace("</script", r"<\/script"))


def render(page: Page) -> bytes:
    """The page as the content of a file."""
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # `tojson` writes <, > and & as \u escapes, so no name can end the script that holds it.
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["kind"] = lambda block: type(block).__name__
    sections = [section for section in page.sections if section.blocks]
    has_charts = any(isinstance(block, Chart) for section in sections for block in section.blocks)
    text = environment.get_template("page.html.jinja").render(
        page=page, sections=sections, plotly=_plotly_script() if has_charts else None
    )
    return text.encode("utf-8", "replace")
