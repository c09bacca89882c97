"""What is wrong with a builtin's documentation, as far as reading it can tell."""

from collections import Counter
from collections.abc import Collection, Iterator

from dalang.base.wording import did_you_mean, suggest
from dalang.interp.binding.registry import Builtin
from dalang.reference.docstrings import SECTIONS, Doc


def documentation_faults(builtin: Builtin, doc: Doc, names: Collection[str]) -> Iterator[str]:
    """`names` are the builtins that "See also" may point to."""
    if not doc.summary:
        yield "there is no summary"
    for heading, count in Counter(doc.headings).items():
        if heading not in SECTIONS:
            yield _hinted(f"`{heading}:` is not a section", suggest(heading, SECTIONS, "sections"))
        elif count > 1:
            yield f"`{heading}:` comes twice"
    yield from _argument_faults(builtin, doc)
    if not doc.returns:
        yield "there is no `Returns:`"
    if not doc.examples:
        yield "there is no example"
    for name in doc.see_also:
        if name == builtin.name:
            yield "`See also:` names the builtin itself"
        elif name not in names:
            message = f"`See also:` names `{name}`, which is not a builtin"
            yield _hinted(message, did_you_mean(name, names))


def _argument_faults(builtin: Builtin, doc: Doc) -> Iterator[str]:
    parameters = [parameter.name for parameter in builtin.signature.parameters]
    meanings = dict(doc.arguments)
    for name in parameters:
        if not meanings.get(name):
            yield f"the argument `{name}` is not documented"
    for name, count in Counter(name for name, _ in doc.arguments).items():
        if name not in parameters:
            message = f"`Args:` documents `{name}`, which is not an argument"
            yield _hinted(message, did_you_mean(name, parameters))
        elif count > 1:
            yield f"the argument `{name}` is documented twice"


def _hinted(message: str, hint: str | None) -> str:
    return f"{message}; {hint}" if hint else message
