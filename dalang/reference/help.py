"""The text of `da help`, `help(name)` and `:help`."""

import textwrap
from collections.abc import Mapping

from dalang.base.errors import DalangError
from dalang.base.wording import did_you_mean
from dalang.interp.binding.registry import CONSTANTS, Builtin
from dalang.interp.diagnostics import hints
from dalang.interp.values.printing import show
from dalang.reference import entries, search
from dalang.reference.docstrings import Example, doc_of
from dalang.reference.topics import TOPICS

WIDTH = 80
_INDENT = "    "
_NEAR_THE_BEST = 0.25


def help_text(topic: str | None, builtins: Mapping[str, Builtin]) -> str:
    """The index, or the page of the builtin named, or what best matches the words."""
    topic = (topic or "").strip()
    if not topic:
        return _index(builtins)
    if topic in builtins:
        return _page(builtins[topic])
    if topic in CONSTANTS:
        return f"{topic} = {show(CONSTANTS[topic])}\n\nA constant."
    if found := _search(topic, builtins):
        return _matches(topic, found)
    hint = hints.NAMES.get(topic) or did_you_mean(topic, [*builtins, *CONSTANTS])
    raise DalangError(f"no builtin matches `{topic}`", hint or "help() lists them all")


def _index(builtins: Mapping[str, Builtin]) -> str:
    names = {
        chapter: [builtin.name for builtin in members]
        for chapter, members in entries.by_chapter(builtins.values()).items()
    } | {"Constants": list(CONSTANTS)}
    chapters = [f"{chapter}\n{_filled(', '.join(listed))}" for chapter, listed in names.items()]
    usage = 'For one builtin, or to search for a phrase: `da help fit`, or help("fit") in code.'
    return "\n\n".join([*chapters, usage])


def _page(builtin: Builtin) -> str:
    doc = doc_of(builtin)
    sections = {
        "Inputs": "\n".join(map(_input, entries.inputs(builtin, doc))),
        "Output": _filled(doc.returns),
        "Examples": "\n\n".join(map(_example, doc.examples)),
        "How it works": "\n\n".join(map(_filled, doc.how_it_works)),
        "Reference": "\n".join(map(_filled, doc.references)),
        "See also": _filled(", ".join(doc.see_also)),
    }
    parts = [
        entries.wrapped_signature(builtin, WIDTH),
        *(_filled(paragraph, "") for paragraph in [doc.summary, *doc.details]),
        *(f"{heading}\n{text}" for heading, text in sections.items() if text),
    ]
    return "\n\n".join(filter(None, parts))


def _input(given: entries.Input) -> str:
    need = f"default {given.default}" if given.default else given.need
    facts = f"{given.name}: {given.accepts}" + ("" if need == "required" else f" ({need})")
    lines = _filled(facts, hanging=3 * _INDENT), _filled(given.meaning, 2 * _INDENT)
    return "\n".join(filter(None, lines))


def _example(example: Example) -> str:
    caption = _filled(example.caption, _INDENT + "# ")
    return "\n".join(filter(None, [caption, textwrap.indent(example.code, _INDENT)]))


def _search(topic: str, builtins: Mapping[str, Builtin]) -> dict[str, str]:
    """The builtins and parts of the manual that come near the best match, with their summaries."""
    pages = {name: search.page_of(builtin) for name, builtin in builtins.items()} | TOPICS
    names, hits = list(pages), search.ranked(topic, search.index_of(list(pages.values())))
    near = [names[number] for number, score in hits if score >= _NEAR_THE_BEST * hits[0][1]]
    return {name: pages[name].summary for name in near}


def _matches(topic: str, summaries: Mapping[str, str]) -> str:
    column = 2 + max((len(name) for name in summaries if name not in TOPICS), default=0)
    lines = [
        f"{_INDENT}{name}\n{_filled(summary, 2 * _INDENT)}"
        if name in TOPICS
        else _filled(name.ljust(column) + summary, hanging=_INDENT + " " * column)
        for name, summary in summaries.items()
    ]
    habit = [f"\nFor `{topic}`, {hints.NAMES[topic]}."] if topic in hints.NAMES else []
    return "\n".join([f"Best matches for `{topic}`", *lines, *habit])


def _filled(text: str, indent: str = _INDENT, hanging: str | None = None) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=hanging or indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
