"""What the site's pages have that the repository's Markdown has not."""

import itertools
import os
import re
from collections.abc import Mapping
from pathlib import Path

from dalang.interp.binding.registry import Builtin
from dalang.reference.build import DATA, REFERENCE
from dalang.reference.markdown import FENCE
from dalang.reference.pages import INDEX

_LINK_TO_FILE = re.compile(r"(\]\([./\w]*(?:\.da|LICENSE))\)")
_LINK_OR_CODE = re.compile(r"\[(?:`[^`]*`|[^][`])*\]\([^)]*\)|(?P<ticks>`+)(?P<code>.+?)(?P=ticks)")
_NAME_OR_CALL = re.compile(r"(\w+)(\(.*\))?")
_METHOD_CALL = re.compile(r"(?:\w+ = )?\w+\.(\w+)\(.*")
_OF_ANOTHER_TOOL = "| there |"
"""Starts a table whose first column holds another tool's names."""


class Links:
    """Where code in prose leads: to a builtin's page, or to a file of example data."""

    def __init__(self, source: Path, builtins: Mapping[str, Builtin]) -> None:
        self._pages = {p.stem: p for p in (source / REFERENCE).glob("*.md") if p.stem in builtins}
        self._files = {file.name: file for file in (source / DATA).iterdir() if file.name != INDEX}
        self._files[f"{DATA}/"] = source / DATA / INDEX
        self._parameters = {p.name for b in builtins.values() for p in b.signature.parameters}

    def target(self, code: str) -> Path | None:
        if not (found := _NAME_OR_CALL.fullmatch(code) or _METHOD_CALL.fullmatch(code)):
            return self._files.get(code)
        # `seed` alone is more often the argument than the builtin.
        return None if code in self._parameters else self._pages.get(found[1])


def adapted(page: Path, links: Links) -> str:
    """A page's Markdown. Each name is linked once in a section, and once in each row of a table.

    Double backticks mark a word that only looks like a builtin's name, such as a field's.
    """
    linked, has_foreign_column = {page}, False

    def with_link(found: re.Match[str]) -> str:
        target = links.target(found["code"]) if found["ticks"] == "`" else None
        if not target or target in linked:
            return found[0]
        linked.add(target)
        return f"[{found[0]}]({Path(os.path.relpath(target, page.parent)).as_posix()})"

    def adapted_line(line: str) -> str:
        nonlocal linked, has_foreign_column
        is_row, start = line.startswith("|"), 0
        has_foreign_column = is_row and (has_foreign_column or line.startswith(_OF_ANOTHER_TOOL))
        if is_row or line.startswith("#"):
            linked = {page}
        if has_foreign_column:
            start = line.index(" | ")
        if not line.startswith("#"):
            line = line[:start] + _LINK_OR_CODE.sub(with_link, line[start:])
        if is_row:  # Python-Markdown would show the backslash
            line = re.sub("`[^`]+`", lambda span: span[0].replace(r"\|", "|"), line)
        return _LINK_TO_FILE.sub(r"\1.md)", line)  # to the page that lists the file

    return re.sub(
        f"(?s:{FENCE.pattern})|.+",
        lambda found: found[0] if found["ticks"] else adapted_line(found[0]),
        page.read_text("utf-8"),
        flags=re.MULTILINE,
    )


def finished(html: str) -> str:
    """A page's HTML, with each cell labelled by its column, for when the rows are stacked."""
    return re.sub("<table>.*?</table>", lambda table: _labelled(table[0]), html, flags=re.DOTALL)


def _labelled(table: str) -> str:
    headings = re.findall(r"<th\b[^>]*>(.*?)</th>", table, flags=re.DOTALL)
    labels = itertools.cycle(re.sub("<[^>]*>", "", h).replace('"', "&quot;") for h in headings)
    return re.sub(r"<td\b", lambda _: f'<td data-label="{next(labels)}"', table)
