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
from pathlib import Path
from typing import Any

from dalang.reference.build import DATA, REFERENCE
from dalang.reference.markdown import FENCE, fenced, plain
from dalang.reference.pages import INDEX

SETTINGS = "zensical.yml"

_LINK_TO_FILE = re.compile(r"(\]\([./\w]*(?:\.da|LICENSE))\)")
_LISTED_PAGE = re.compile(r"^\| \[`?(.+?)`?\]\(([\w-]+\.md)\)", re.MULTILINE)
_CODE_SPAN = re.compile(r"`[^`\n]+`")


def build_site(root: Path, site: Path) -> None:
    """Replace the folder `site`. A link to a missing page or heading raises CalledProcessError."""
    with tempfile.TemporaryDirectory() as scratch:
        _gather(root, Path(scratch, "docs"))
        settings = Path(scratch, SETTINGS)
        menus = f"nav: {json.dumps(_navigation(root))}\n"  # JSON is YAML
        settings.write_text((root / SETTINGS).read_text("utf-8") + menus, "utf-8")
        command = [sys.executable, "-m", "zensical", "build", "--strict", "-f", str(settings)]
        subprocess.run(command, check=True)
        if site.exists():
            shutil.rmtree(site)
        shutil.move(Path(scratch, "site"), site)


def _gather(root: Path, source: Path) -> None:
    for folder in ("docs", REFERENCE):
        shutil.copytree(root / folder, source / folder)
    (source / DATA).mkdir(parents=True)
    for path in (INDEX, "CHANGELOG.md", f"examples/{INDEX}", f"{DATA}/{INDEX}"):
        shutil.copyfile(root / path, source / path)
    for page in source.rglob("*.md"):
        of_a_builtin = page.parent.name == REFERENCE and page.name != INDEX
        page.write_text(_for_the_site(page.read_text("utf-8"), of_a_builtin), "utf-8")
    for file in (root / "LICENSE", *root.glob("examples/*.da")):
        listing = fenced(file.read_text("utf-8").rstrip(), "da" if file.suffix else "text")
        page = source / f"{file.relative_to(root)}.md"
        page.write_text(f"# {plain(file.name)}\n\n{listing}\n", "utf-8")


def _for_the_site(text: str, of_a_builtin: bool) -> str:
    def adapted(line: str) -> str:
        if of_a_builtin and line.startswith("## "):  # else each section is a search result
            return f"<h2>{line.removeprefix('## ')}</h2>"
        if line.startswith("|"):  # Python-Markdown would show the backslash
            line = _CODE_SPAN.sub(lambda span: span[0].replace(r"\|", "|"), line)
        return _LINK_TO_FILE.sub(r"\1.md)", line)  # to the page that lists the file

    return re.sub(
        f"(?s:{FENCE.pattern})|.+",
        lambda found: found[0] if found["ticks"] else adapted(found[0]),
        text,
        flags=re.MULTILINE,
    )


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


if __name__ == "__main__":
    try:
        build_site(Path(), Path("site"))
    except subprocess.CalledProcessError as failure:  # Zensical has said why
        sys.exit(failure.returncode)
    print("To read it: python3 -m http.server --bind 127.0.0.1 --directory site")
