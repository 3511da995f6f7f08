"""One HTML file that needs no other, runs no script, and shows every text as text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from heartsay_lab.harness.charts import Bar, bar_chart
from heartsay_lab.harness.statistics import Estimate

_STYLE = """
:root{color-scheme:light dark;--line:#8884;--soft:#8881;--warn:#d55e00}
body{font:15px/1.5 system-ui,sans-serif;max-width:76rem;margin:2rem auto;padding:0 1rem}
h1{font-size:1.7rem}h2{margin-top:2.4rem;border-bottom:1px solid var(--line)}p{max-width:52rem}
.warning{border-left:4px solid var(--warn);background:var(--soft);padding:.5rem .8rem}
.wide{overflow-x:auto}table{border-collapse:collapse;margin:1rem 0;font-variant-numeric:tabular-nums}
th,td{padding:.3rem .7rem;border-bottom:1px solid var(--line);text-align:left;vertical-align:top}
figure{margin:1.4rem 0;max-width:52rem}figcaption,summary{font-weight:600}
svg{width:100%;height:auto}svg text{fill:currentColor}
details{border-bottom:1px solid var(--line);padding:.4rem 0}summary{cursor:pointer}
.columns{display:grid;grid-template-columns:repeat(auto-fit,minmax(17rem,1fr));gap:1rem}
.columns p{margin:.4rem 0;padding:.4rem .6rem;border-radius:.4rem;overflow-wrap:anywhere;white-space:pre-wrap}
.columns .reply{background:var(--soft);border:1px solid var(--line)}h4{margin:.6rem 0 0}
.columns b,small{display:block;font-size:.78rem;opacity:.75}pre{white-space:pre-wrap;overflow-wrap:anywhere}
"""


@dataclass(frozen=True)
class Line:
    """One utterance of a transcript, with a note under it. A `reply` is the system's, and is shaded."""

    speaker: str
    text: str
    note: str = ""
    reply: bool = False


class Report:
    """Add parts in order, then take `html()`. Every string given is escaped."""

    def __init__(self, title: str) -> None:
        self._title = escape(title)
        self._parts: list[str] = []

    def heading(self, text: str) -> None:
        """Start a section."""
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        """Add a paragraph."""
        self._parts.append(f"<p>{escape(text)}</p>")

    def warning(self, text: str) -> None:
        """Add a paragraph that stands out."""
        self._parts.append(f'<p class="warning">{escape(text)}</p>')

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Add a table. A cell of None shows as a dash."""
        head = "".join(f'<th scope="col">{escape(each)}</th>' for each in headings)
        cells = ("".join(f"<td>{'–' if cell is None else escape(str(cell))}</td>" for cell in row) for row in rows)
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        self._parts.append(f'<div class="wide"><table><thead><tr>{head}</tr></thead>{body}</table></div>')

    def bars(
        self, title: str, groups: Mapping[str, Mapping[str, Bar]], *, form: str = ".2f", most: float | None = None
    ) -> None:
        """A chart of `groups[label][series]`, with any intervals. `most` fixes the end of the axis."""
        if chart := bar_chart(groups, form, most):
            self._parts.append(f"<figure><figcaption>{escape(title)}</figcaption>{chart}</figure>")

    def transcripts(
        self, title: str, columns: Mapping[str, Sequence[Line]], *, notes: Sequence[str] = (), shown: bool = False
    ) -> None:
        """Transcripts side by side, folded away under their title unless `shown`."""
        sides = "".join(
            f"<div><h4>{escape(name)}</h4>{''.join(map(_line, lines))}</div>" for name, lines in columns.items()
        )
        above = "".join(f"<p>{escape(note)}</p>" for note in notes)
        self._parts.append(
            f"<details{' open' * shown}><summary>{escape(title)}</summary>{above}"
            f'<div class="columns">{sides}</div></details>'
        )

    def settings(self, settings: Mapping[str, object]) -> None:
        """Add the run's settings, folded away."""
        text = escape(json.dumps(settings, indent=1, ensure_ascii=False))
        self._parts.append(f"<details><summary>Settings of this run</summary><pre>{text}</pre></details>")

    def html(self) -> str:
        """The whole page."""
        body = "\n".join(self._parts)
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width,initial-scale=1">'
            """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
            f"<title>{self._title}</title><style>{_STYLE}</style></head>\n"
            f"<body><main><h1>{self._title}</h1>\n{body}\n</main></body></html>\n"
        )


def estimate_cell(estimate: Estimate | None, form: str = ".2f") -> str | None:
    """A table cell with an estimate, its interval and its count."""
    return f"{estimate.text(form)}, n = {estimate.n}" if estimate else None


def _line(line: Line) -> str:
    note = f"<small>{escape(line.note)}</small>" if line.note else ""
    kind = "reply" if line.reply else "said"
    return f'<p class="{kind}"><b>{escape(line.speaker)}</b>{escape(line.text)}{note}</p>'
