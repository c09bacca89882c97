"""Puts the search of `da help` behind the site's search box.

Zensical's own search needs every word as it was typed, and cannot be given keywords. Its box, its
list of sections and the messages to its worker are kept, which is why its version is pinned.
"""

import dataclasses
import html
import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from dalang.interp.binding.registry import Builtin
from dalang.reference import search
from dalang.reference.build import REFERENCE
from dalang.reference.topics import TOPICS


def replace_search(site: Path, builtins: Mapping[str, Builtin]) -> None:
    file = site / "search.json"
    topics = {place.replace(".md", ".html"): page for place, page in TOPICS.items()}
    by_location = {f"{REFERENCE}/{name}.html": builtin for name, builtin in builtins.items()}
    items, pages = [], []
    theirs = json.loads(file.read_bytes())
    for item in theirs["items"]:
        location = item["location"]
        if builtin := by_location.get(location):
            page = search.page_of(builtin)
            summary = re.sub("`(.*?)`", r"<code>\1</code>", html.escape(page.summary, quote=False))
            item |= {"name": builtin.name, "text": f"<p>{summary}</p>"}
        elif location.startswith((f"{REFERENCE}/", "docs/index.html#")):
            continue  # a builtin is one result, and the two indexes only repeat their pages
        else:
            page = dataclasses.replace(
                topics.pop(location, search.Page("")),
                title=_text(item["title"]),
                family=item["path"][-1] if item["path"] else "",
                text=_text(item["text"]),
            )
        items.append(item)
        pages.append(page)
    if topics:
        raise LookupError(f"topics.py names what the manual does not have: {', '.join(topics)}")
    ours = {
        "items": items,
        "index": search.index_of(pages),
        "fillers": sorted(search.FILLERS),
        "endings": search.ENDINGS,
        "synonyms": search.SYNONYMS,
    }
    file.write_text(json.dumps(theirs | ours, separators=(",", ":")), "utf-8")
    (worker,) = site.glob("assets/javascripts/workers/search.*.js")
    shutil.copyfile(Path(__file__).with_name("search.js"), worker)


def _text(markup: str) -> str:
    return html.unescape(re.sub("<[^>]*>", " ", markup))
