"""A report as one HTML file that needs nothing else, and asks for nothing."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256

from markupsafe import Markup

from retally.audits.reports.contents import Report
from retally.web.assets import STATIC
from retally.web.rendering import render

_STYLES = ("css/base/*.css", "css/plots.css", "css/report.css")
_SCRIPTS = ("vendor/plotly/plotly-cartesian.min.js", "js/plots.js")
_FONT = re.compile(r'url\("/static/([^"]+\.woff2)"\)')


def report_file(report: Report) -> bytes:
    return render(
        "report/file.html",
        report=report,
        links=None,
        brief=False,
        policy=policy(),
        stylesheet=_stylesheet(),
        scripts=_scripts() if report.exhibits else (),
    )


@cache
def policy() -> str:
    """The file's own scripts may run, and nothing may be fetched."""
    hashes = (b64encode(sha256(script.encode()).digest()).decode() for script in _scripts())
    allowed = " ".join(f"'sha256-{digest}'" for digest in hashes)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; font-src data:; "
        "img-src data:; form-action 'none'; base-uri 'none'"
    )


@cache
def _stylesheet() -> Markup:
    def embedded(found: re.Match[str]) -> str:
        font = b64encode((STATIC / found[1]).read_bytes()).decode()
        return f'url("data:font/woff2;base64,{font}")'

    sheets = (sheet for pattern in _STYLES for sheet in sorted(STATIC.glob(pattern)))
    return Markup(_FONT.sub(embedded, "\n".join(sheet.read_text("utf-8") for sheet in sheets)))


@cache
def _scripts() -> tuple[Markup, ...]:
    return tuple(Markup((STATIC / name).read_text("utf-8")) for name in _SCRIPTS)
