"""Builds the README, the manual, the reference and the example scripts into one web site.

The site keeps the repository's layout, so the same links work in both. Its menus come from the
two indexes. Run `python -m dalang.reference.site` in the repository's folder.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dalang.interp.binding.registry import Builtin
from dalang.reference.build import DATA, REFERENCE
from dalang.reference.markdown import fenced, plain
from dalang.reference.pages import INDEX
from dalang.reference.site import markup
from dalang.reference.site.search_index import replace_search

SETTINGS = "zensical.yml"

_LISTED_PAGE = re.compile(r"^\| \[`?(.+?)`?\]\(([\w-]+\.md)\)", re.MULTILINE)


def build_site(root: Path, site: Path, builtins: Mapping[str, Builtin]) -> None:
    """Replace the folder `site`. A link to a missing page or heading raises CalledProcessError."""
    with tempfile.TemporaryDirectory() as scratch:
        _gather(root, Path(scratch, "docs"), builtins)
        settings = Path(scratch, SETTINGS)
        menus = f"nav: {json.dumps(_navigation(root))}\n"  # JSON is YAML
        settings.write_text((root / SETTINGS).read_text("utf-8") + menus, "utf-8")
        command = [sys.executable, "-m", "zensical", "build", "--strict", "-f", str(settings)]
        subprocess.run(command, check=True)
        built = Path(scratch, "site")
        replace_search(built, builtins)
        for page in built.rglob("*.html"):
            page.write_text(markup.finished(page.read_text("utf-8")), "utf-8")
        if site.exists():
            shutil.rmtree(site)
        shutil.move(built, site)


def _gather(root: Path, source: Path, builtins: Mapping[str, Builtin]) -> None:
    for folder in ("docs", REFERENCE, DATA):
        shutil.copytree(root / folder, source / folder)
    for path in (INDEX, "CHANGELOG.md", f"examples/{INDEX}"):
        shutil.copyfile(root / path, source / path)
    links = markup.Links(source, builtins)
    for page in source.rglob("*.md"):
        page.write_text(markup.adapted(page, links), "utf-8")
    for file in (root / "LICENSE", *root.glob("examples/*.da")):
        listing = fenced(file.read_text("utf-8").rstrip(), "da" if file.suffix else "text")
        page = source / f"{file.relative_to(root)}.md"
        page.write_text(f"# {plain(file.name)}\n\n{listing}\n", "utf-8")


def _navigation(root: Path) -> list[Any]:
    scripts = [f"examples/{file.name}.md" for file in sorted(root.glob("examples/*.da"))]
    return [
        {"Home": [INDEX, "CHANGELOG.md", {"Licence": "LICENSE.md"}]},
        {"Manual": _menu(root, "docs")},
        {"Reference": _menu(root, REFERENCE)},
        {"Examples": [f"examples/{INDEX}", *scripts, f"{DATA}/{INDEX}"]},
    ]


def _menu(root: Path, folder: str) -> list[Any]:
    """A folder's index, then a section for each of its headings that has a table of pages."""
    menu: list[Any] = [f"{folder}/{INDEX}"]
    for section in (root / folder / INDEX).read_text("utf-8").split("\n## ")[1:]:
        if listed := _LISTED_PAGE.findall(section):
            heading = section.partition("\n")[0]
            menu.append({heading: [{title: f"{folder}/{page}"} for title, page in listed]})
    return menu
