"""The Language Server Protocol's messages, on standard input and output."""

import asyncio
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

import dalang
from dalang.base.files import real_path
from dalang.frontends.assist.completion import Kind
from dalang.frontends.lsp.focus import Focus
from dalang.frontends.lsp.symbols import Script, Symbol
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.diagnostics.source import Place, Source
from dalang.reference.docstrings import doc_of

_PAUSE = 0.15  # seconds without a key, after which a script is checked
_Item = types.CompletionItemKind
_KINDS: dict[Kind, types.CompletionItemKind] = {
    "word": _Item.Text,
    "keyword": _Item.Keyword,
    "constant": _Item.Constant,
    "variable": _Item.Variable,
    "builtin": _Item.Function,
    "field": _Item.Field,
    "argument": _Item.Property,
    "file": _Item.File,
}

# pygls also ends lines at form feeds and U+2028, and editors do not. So it is sent whole texts,
# and converts positions only within a line.
server = LanguageServer("dalang", dalang.__version__, types.TextDocumentSyncKind.Full)


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    _check(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
async def _changed(params: types.DidChangeTextDocumentParams) -> None:
    await asyncio.sleep(_PAUSE)
    document = server.workspace.get_text_document(params.text_document.uri)
    if document.version == params.text_document.version:  # neither changed again, nor closed
        _check(document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: types.DidSaveTextDocumentParams) -> None:
    for document in server.workspace.text_documents.values():  # any may import it
        _check(document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    cleared = types.PublishDiagnosticsParams(params.text_document.uri, [])
    server.text_document_publish_diagnostics(cleared)


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions([".", '"', "/"]))
def _completion(params: types.CompletionParams) -> types.CompletionList:
    source, offset = _cursor(params.text_document.uri, params.position)
    focus = Focus(Script(source), offset)
    typed, candidates = focus.completions()
    if params.context and params.context.trigger_character in ('"', "/"):  # not `a /` or `"a"`
        candidates = candidates if focus.in_string else []
    replaced, items = _range(Place(source, offset - typed, offset)), []
    for rank, candidate in enumerate(candidates):
        symbol = focus.symbols[candidate.text] if candidate.kind == "variable" else None
        item = types.CompletionItem(
            candidate.text.strip(),
            kind=_Item.Function if symbol and symbol.function else _KINDS[candidate.kind],
            detail=symbol.headline if symbol else candidate.note,
            sort_text=f"{rank:06}",
            text_edit=types.TextEdit(replaced, candidate.text),
        )
        items.append(item)
    # An argument's first letter brings more choices, so the editor must ask again.
    return types.CompletionList(is_incomplete=not typed, items=items)


@server.feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(["(", ","], ["="]))
def _signature(params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    if (call := _focus(params.text_document.uri, params.position).open_call()) is None:
        return None
    label, parameters, shown = str(call.signature), call.signature.parameters, []
    units, start = server.workspace.position_codec.client_num_units, label.index("(") + 1
    for parameter in parameters:
        end = start + len(str(parameter))
        span = units(label[:start]), units(label[:end])
        shown.append(types.ParameterInformation(span, call.meaning(parameter.name) or None))
        start = end + len(", ")
    summary = doc_of(call.builtin).summary if call.builtin else None
    current = parameters.index(call.current) if call.current else len(parameters)
    return types.SignatureHelp([types.SignatureInformation(label, summary, shown, current)], 0)


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    text = _focus(params.text_document.uri, params.position).explanation()
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> types.Location | None:
    place = _focus(params.text_document.uri, params.position).definition()
    return _location(place, params.text_document.uri) if place else None


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    script = Script(_source(params.text_document.uri))

    def listed(symbols: dict[str, Symbol]) -> list[types.DocumentSymbol]:
        own = (x for x in symbols.values() if x.script is script and not x.is_parameter)
        return [entry(symbol) for symbol in sorted(own, key=lambda symbol: symbol.name.start)]

    def entry(symbol: Symbol) -> types.DocumentSymbol:
        function, kinds = symbol.function, types.SymbolKind
        end = max(symbol.name.end, (function or symbol.statement).end)
        return types.DocumentSymbol(
            symbol.name.name,
            kinds.Function if function else kinds.Module if symbol.module else kinds.Variable,
            _range(Place(script.source, symbol.statement.start, end)),
            _range(symbol.place),
            detail=symbol.headline if function else None,
            children=listed(script.inside(function)) if function else None,
        )

    return listed(script.top)


def _check(uri: str) -> None:
    problems = dalang.Engine().interpreter.check(_source(uri))
    version = server.workspace.get_text_document(uri).version
    found = [_diagnostic(problem, uri) for problem in problems]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, version))


def _diagnostic(problem: DaError, uri: str) -> types.Diagnostic:
    """A mistake in an imported file is shown at the `import`."""
    assert problem.place is not None
    place, message, related = problem.place, problem.message, []
    if problem.calls:
        related = [types.DiagnosticRelatedInformation(_location(place, uri), message)]
        message = f"{Path(place.source.name).name}:{place.line}: {message}"
    return types.Diagnostic(
        _range(problem.calls[-1].place if problem.calls else place),
        message + (f"\nhelp: {problem.hint}" if problem.hint else ""),
        types.DiagnosticSeverity.Error,
        source="dalang",
        related_information=related or None,
    )


def _source(uri: str) -> Source:
    """An open text is named by its URI. One that was never saved has no path."""
    path = to_fs_path(uri)
    return Source(server.workspace.get_text_document(uri).source, uri, Path(path) if path else None)


def _focus(uri: str, position: types.Position) -> Focus:
    source, offset = _cursor(uri, position)
    return Focus(Script(source), offset)


def _cursor(uri: str, position: types.Position) -> tuple[Source, int]:
    source = _source(uri)
    if position.line > source.text.count("\n"):
        return source, len(source.text)
    line = source.line_text(position.line + 1)
    at = server.workspace.position_codec.position_from_client_units(
        [line + "\n"], types.Position(0, position.character)
    )
    return source, source.offset(position.line + 1, min(at.character, len(line)))


def _range(place: Place) -> types.Range:
    def position(offset: int) -> types.Position:
        line, column = place.source.position(offset)
        before = place.source.line_text(line)[:column]
        return types.Position(line - 1, server.workspace.position_codec.client_num_units(before))

    return types.Range(position(place.start), position(place.end))


def _location(place: Place, uri: str) -> types.Location:
    """`uri` is that of the open text."""
    path = None if place.source.name == uri else place.source.path
    return types.Location((path and from_fs_path(str(real_path(path)))) or uri, _range(place))
