"""The Markdown of the reference: an index by chapter, and a page for each builtin."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from dalang.interp.binding.registry import CONSTANTS, Builtin
from dalang.interp.values.printing import show
from dalang.reference import entries, markdown
from dalang.reference.docstrings import Doc, doc_of
from dalang.reference.examples import Run
from dalang.reference.markdown import code, fenced, plain, prose

INDEX = "README.md"
FIGURES = "figures"

Files = dict[str, str | bytes]
"""Pages and figures, by their path."""

_WIDTH = 88
_ARXIV = re.compile(r"arXiv:(\d{4}\.\d{4,5})")


def index(builtins: Mapping[str, Builtin]) -> Files:
    chapters = entries.by_chapter(builtins.values())
    titles = [*chapters, "Constants"]
    blocks = [
        "# Builtin index",
        "Every page shows what its examples really printed and drew. The files that they read "
        "are in `examples/data/`. In a terminal, `da help NAME` shows a builtin, and "
        "`da help WORD` searches.",
        " · ".join(f"[{plain(title)}](#{markdown.anchor(title)})" for title in titles),
    ]
    for chapter, members in chapters.items():
        rows = [(_link(builtin.name), prose(doc_of(builtin).summary)) for builtin in members]
        blocks += [f"## {plain(chapter)}", markdown.table(("Builtin", "What it does"), rows)]
    constants = [(code(name), plain(show(value))) for name, value in CONSTANTS.items()]
    blocks += ["## Constants", markdown.table(("Name", "Value"), constants)]
    return {INDEX: _document(blocks)}


def page(builtin: Builtin, doc: Doc, runs: Sequence[Run]) -> Files:
    """A builtin's page, with the figures that it shows."""
    figures: Files = {}
    gives_nothing = builtin.body.__annotations__.get("return", object) in (None, "None")
    lead = "" if gives_nothing else "result = "
    chapter = f"[{plain(builtin.chapter)}]({INDEX}#{markdown.anchor(builtin.chapter)})"
    sections = {
        "What it is": [prose(paragraph) for paragraph in [doc.summary, *doc.details]],
        "Inputs": _inputs(entries.inputs(builtin, doc)),
        "Output": [prose(doc.returns)],
        "Call shapes": _call_shapes(builtin, lead),
        "Examples": list(_examples(builtin.name, runs, figures)),
        "How it works": [prose(paragraph) for paragraph in doc.how_it_works],
        "Reference": [
            _ARXIV.sub(r"[\g<0>](https://arxiv.org/abs/\1)", prose(text)) for text in doc.references
        ],
        "See also": [" · ".join(map(_link, doc.see_also))] if doc.see_also else [],
    }
    blocks = [
        f"# {plain(builtin.name)}",
        f"[Builtin index]({INDEX}) · {chapter}",
        fenced(entries.wrapped_signature(builtin, _WIDTH, lead), "da"),
    ]
    for heading, content in sections.items():
        blocks += [f"## {heading}", *content] if content else []
    return {f"{builtin.name}.md": _document(blocks), **figures}


def outputs(name: str, run: Run, figures: Files) -> Iterator[str]:
    """What an example on the page `name` gave. Its pictures are added to `figures`."""
    for output in run.outputs:
        if isinstance(output, str):
            yield fenced(output, markdown.OUTPUT)
        else:
            path = f"{FIGURES}/{name}-{len(figures) + 1}.png"
            figures[path] = output.png
            yield f"![{plain(output.description)}]({path})"


def owner(path: str) -> str:
    """The name of the page that a file is, or that shows it."""
    return re.sub(r"-\d+$", "", Path(path).stem)


def _inputs(inputs: Sequence[entries.Input]) -> list[str]:
    rows = [
        (code(i.name), plain(i.accepts), code(i.default) if i.default else i.need, prose(i.meaning))
        for i in inputs
    ]
    return [markdown.table(("Input", "Accepts", "Default", "Meaning"), rows)] if rows else []


def _call_shapes(builtin: Builtin, lead: str) -> list[str]:
    shapes, parameters = entries.call_shapes(builtin), builtin.signature.parameters
    notes = ["These mean the same." if len(shapes) > 1 else ""]
    if optional := [p for p in parameters if p.default is not None]:
        named = [code(p.name) for p in optional if p.named_only]
        if len(named) < len(optional):
            notes.append("An optional input follows by position or by name.")
        if named:
            notes.append(f"By name only: {', '.join(named)}.")
    if builtin.must_use:
        notes.append("It changes nothing by itself, so a script must use the result.")
    return [fenced("\n".join(lead + shape for shape in shapes), "da"), " ".join(notes).strip()]


def _examples(name: str, runs: Sequence[Run], figures: Files) -> Iterator[str]:
    yield (
        "The build ran these in order, in one engine. Below each is what it gave."
        if len(runs) > 1
        else "The build ran this. Below it is what it gave."
    )
    for run in runs:
        yield prose(run.example.caption)
        yield fenced(run.example.code, "da")
        yield from outputs(name, run, figures)


def _link(name: str) -> str:
    return f"[{code(name)}]({name}.md)"


def _document(blocks: Sequence[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
