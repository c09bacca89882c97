"""The line editor of the REPL: keys, history, highlighting, the completion menu and hints."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout.processors import TabsProcessor
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.styles import Style
from prompt_toolkit.utils import is_dumb_terminal

from dalang.frontends.assist.completion import complete
from dalang.frontends.assist.cursor import Cursor
from dalang.frontends.assist.outline import INDENT, indentation, is_finished
from dalang.frontends.lexer import DalangLexer
from dalang.interp.interpreter import Interpreter
from dalang.reference.entries import signature_pieces

PROMPT, CONTINUATION = "da> ", "... "

# The terminal's own colours, which suit its background, be that light or dark.
_STYLE = {
    "prompt": "ansigreen bold",
    "prompt-continuation": "ansigreen",
    "bottom-toolbar": "noreverse",
    "current-argument": "bold underline",
    "pygments.comment": "ansibrightblack",
    "pygments.keyword": "ansimagenta",
    "pygments.keyword.constant": "ansicyan",
    "pygments.operator.word": "ansimagenta",
    "pygments.name.function": "ansibrightblue",
    "pygments.literal.number": "ansicyan",
    "pygments.literal.string": "ansigreen",
    "pygments.literal.string.escape": "ansiyellow",
    "pygments.literal.string.interpol": "ansiyellow",
}


class Editor:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._prompt: PromptSession[str] = PromptSession(
            [("class:prompt", PROMPT)],
            prompt_continuation=lambda width, line, wrapped: (
                " " * width if wrapped else CONTINUATION
            ),
            multiline=True,
            key_bindings=self._keys(),
            history=_History(platformdirs.user_state_path("dalang") / "history"),
            enable_history_search=True,
            enable_suspend=True,
            lexer=PygmentsLexer(DalangLexer),
            input_processors=[TabsProcessor(len(INDENT), " ", " ")],
            style=Style.from_dict(_STYLE),
            include_default_pygments_style=False,
            completer=_Completer(interpreter),
            complete_while_typing=False,
            reserve_space_for_menu=6,
            bottom_toolbar=self._hint,
        )

    def read(self) -> str | None:
        """The next entry: empty if Ctrl-C dropped it, and None after Ctrl-D."""
        try:
            return _read_plainly() if is_dumb_terminal() else self._prompt.prompt()
        except KeyboardInterrupt:
            return ""
        except EOFError:
            return None

    def _hint(self) -> StyleAndTextTuples:
        before = self._prompt.default_buffer.document.text_before_cursor
        call = Cursor(before, self._interpreter).open_call()
        if call is None:
            return []
        pieces = signature_pieces(call.signature, self._prompt.app.output.get_size().columns - 1)
        return [
            ("class:current-argument" if parameter and parameter == call.current else "", text)
            for text, parameter in pieces
        ]

    def _keys(self) -> KeyBindings:
        keys, editing = KeyBindings(), has_focus(DEFAULT_BUFFER)

        @Condition
        def in_indent() -> bool:
            return not self._prompt.default_buffer.document.current_line_before_cursor.strip()

        @keys.add("enter", filter=editing)
        def _(event: KeyPressEvent) -> None:
            _enter(event.current_buffer)

        @keys.add("escape", "enter", filter=editing)
        def _(event: KeyPressEvent) -> None:
            _new_line(event.current_buffer)

        @keys.add("tab", filter=editing & in_indent)
        def _(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text(INDENT)

        return keys


def _read_plainly() -> str:
    """For a terminal that cannot move its cursor, such as an editor's shell window."""
    entry = input(PROMPT)
    while not is_finished(entry):
        entry += "\n" + input(CONTINUATION)
    return entry


def _enter(buffer: Buffer) -> None:
    if buffer.complete_state and buffer.complete_state.current_completion:
        buffer.apply_completion(buffer.complete_state.current_completion)
        return
    document = buffer.document
    in_the_middle = "\n" in document.text_after_cursor.rstrip()
    # Two empty lines give up on an entry, so that its error can say what is missing.
    given_up = document.line_count > 2 and not "".join(document.lines[-2:]).strip()
    if in_the_middle or not (given_up or is_finished(buffer.text)):
        _new_line(buffer)
        return
    _align(buffer)
    buffer.text = buffer.text.rstrip()
    buffer.validate_and_handle()


def _new_line(buffer: Buffer) -> None:
    _align(buffer)
    document = buffer.document
    before, rest = document.text_before_cursor + "\n", document.current_line_after_cursor
    buffer.delete(len(rest) - len(rest.lstrip()))
    buffer.insert_text("\n" + indentation(before, rest))


def _align(buffer: Buffer) -> None:
    """Move the cursor's line to its right indent, which for `end` is further out."""
    document = buffer.document
    typed = document.current_line_before_cursor
    earlier = document.text_before_cursor.removesuffix(typed)
    if earlier and typed.strip():
        aligned = earlier + indentation(earlier, document.current_line) + typed.lstrip()
        buffer.document = Document(aligned + document.text_after_cursor, len(aligned))


class _Completer(Completer):
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        length, candidates = complete(document.text_before_cursor, self._interpreter)
        return (Completion(c.text, -length, display_meta=c.note) for c in candidates)


class _History(FileHistory):
    """A file that cannot be read or written costs only the history of other sessions."""

    def load_history_strings(self) -> Iterable[str]:
        try:
            return super().load_history_strings()
        except OSError:
            return []

    def store_string(self, string: str) -> None:
        path = Path(os.fsdecode(self.filename))
        with contextlib.suppress(OSError, UnicodeError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            super().store_string(string)
