"""A Table as a notebook shows it."""

import html
from collections.abc import Iterable

from dalang.base.wording import counted
from dalang.data.table.table import Table, is_text
from dalang.interp.values.printing import show

_MOST_ROWS, _EDGE_ROWS = 20, 5
_MOST_COLUMNS, _EDGE_COLUMNS = 30, 10
_LONGEST_CELL = 80
# The classes by which MathJax 2, 3 and 4 leave an element alone, so that `$` stays text.
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


def table_html(table: Table) -> str:
    """The middle of a large Table is left out. Every name and cell is escaped."""
    names = list(table.columns)
    shown = [
        None if at is None else names[at] for at in _ends(len(names), _MOST_COLUMNS, _EDGE_COLUMNS)
    ]

    def line(tag: str, label: str, texts: Iterable[str]) -> str:
        sides = ("left" if n is not None and is_text(table.columns[n]) else "right" for n in shown)
        cells = (
            f'<{tag} style="text-align: {side}">{_escaped(text)}</{tag}>'
            for side, text in zip(sides, texts, strict=True)
        )
        return f"<tr><th>{label}</th>{''.join(cells)}</tr>"

    def cell(name: str | None, row: int | None) -> str:
        return "…" if name is None or row is None else show(table.columns[name].item(row))

    head = line("th", "", ("…" if name is None else name for name in shown))
    body = "\n".join(
        line("td", "…" if row is None else str(row), (cell(name, row) for name in shown))
        for row in _ends(table.height, _MOST_ROWS, _EDGE_ROWS)
    )
    return (
        f'<div class="{_NO_MATHEMATICS}" style="overflow-x: auto">\n'
        f"<table>\n<thead>{head}</thead>\n<tbody>\n{body}\n</tbody>\n</table>\n"
        f"<p>{counted(table.height, 'row')} and {counted(len(names), 'column')}</p>\n</div>"
    )


def _ends(count: int, most: int, edge: int) -> list[int | None]:
    """The indices to show, with None for those left out."""
    if count <= most:
        return list(range(count))
    return [*range(edge), None, *range(count - edge, count)]


def _escaped(text: str) -> str:
    return html.escape(text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…")
