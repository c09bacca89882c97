"""What the cursor is on in a script: its completions, its open call, and what its name means."""

import re

import dalang
from dalang.frontends.assist.completion import Candidate, complete
from dalang.frontends.assist.cursor import Cursor, OpenCall
from dalang.frontends.assist.outline import statement_start
from dalang.frontends.lsp.symbols import Script, Symbol, stand_ins
from dalang.interp.binding.registry import CONSTANTS, Builtin
from dalang.interp.diagnostics.source import Place
from dalang.interp.syntax import nodes
from dalang.interp.values.printing import show
from dalang.reference import entries
from dalang.reference.docstrings import doc_of
from dalang.reference.help import WIDTH

_REST_OF_NAME = re.compile(r"(\w*)[^\S\n]*(\(|=(?![=>]))?")


class Focus:
    def __init__(self, script: Script, offset: int) -> None:
        self._script, self._offset = script, offset
        self._start = statement_start(script.source.text[:offset])
        self.symbols = script.visible(offset)
        self._interpreter = dalang.Engine().interpreter
        self._interpreter.context.script_dir = script.folder
        self._interpreter.variables.globals.update(
            stand_ins({name: x for name, x in self.symbols.items() if name != "__builtins__"})
        )

    def completions(self) -> tuple[int, list[Candidate]]:
        return complete(self._script.source.text[self._start : self._offset], self._interpreter)

    @property
    def in_string(self) -> bool:
        return self._cursor(self._offset).in_string

    def open_call(self) -> OpenCall | None:
        return self._cursor(self._offset).open_call()

    def definition(self) -> Place | None:
        """Where the name first gets a value, or the start of the file that is imported here."""
        if isinstance(meant := self._meant(), Symbol):
            return meant.place
        for node in nodes.walk(self._script.tree):
            if isinstance(node, nodes.Import) and node.start <= self._offset <= node.end:
                other = self._script.imported(node)
                return Place(other.source, 0, 0) if other else None
        return None

    def explanation(self) -> str | None:
        """In Markdown."""
        match meant := self._meant():
            case Symbol():
                comments = [] if meant.is_parameter else meant.comments
                return _fenced("\n".join([*comments, meant.headline]))
            case Builtin():
                return _page(meant)
        return meant

    def _cursor(self, end: int) -> Cursor:
        return Cursor(self._script.source.text[self._start : end], self._interpreter)

    def _meant(self) -> Symbol | Builtin | str | None:
        """A constant and a builtin's named argument give their explanation."""
        rest = _REST_OF_NAME.match(self._script.source.text, self._offset)
        assert rest is not None
        cursor, following = self._cursor(rest.end(1)), rest[2]
        tokens = cursor.tokens
        kinds = [token.type for token in tokens[-3:]]
        if kinds[-1:] != ["NAME"] or tokens[-1].end_pos != rest.end(1) - self._start:
            return None
        name = tokens[-1].value
        if kinds[-2:-1] == ["_DOT"]:
            owner = self.symbols.get(tokens[-3].value) if kinds[-3:-2] == ["NAME"] else None
            if owner and (module := owner.module):
                return module.top.get(name)
            if following != "(":
                return None
        symbol = self.symbols.get(name)
        is_defined_here = symbol is not None and symbol.name.end == rest.end(1)
        if following == "=" and cursor.in_brackets and not is_defined_here:
            call = cursor.open_call() if cursor.starts_argument else None
            return (call.meaning(name) or None) if call else None
        # In `rows = rows(X)`, the call means the builtin.
        if symbol and (following != "(" or symbol.function or symbol.is_parameter):
            return symbol
        if name in CONSTANTS:
            return _fenced(f"{name} = {show(CONSTANTS[name])}")
        return self._interpreter.builtins.get(name, symbol)


def _page(builtin: Builtin) -> str:
    doc = doc_of(builtin)
    inputs = (f"- `{x.name}`: {x.meaning}" for x in entries.inputs(builtin, doc))
    signature = _fenced(entries.wrapped_signature(builtin, WIDTH))
    parts = [signature, doc.summary, *doc.details, "\n".join(inputs), f"**Returns:** {doc.returns}"]
    return "\n\n".join(filter(None, parts))


def _fenced(code: str) -> str:
    """No text of the script's can close this fence, and so become Markdown."""
    fence = "```" + max(re.findall("`*", code), key=len)
    return f"{fence}dalang\n{code}\n{fence}"
