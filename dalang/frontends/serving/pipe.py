"""`da pipe`: a line of output for each row of standard input."""

import codecs
import contextlib
import csv
import io
import signal
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, cast

from dalang.base.errors import DalangError
from dalang.base.files import STANDARD_STREAM
from dalang.base.wording import counted, listing, note
from dalang.data.csv.options import CsvOptions
from dalang.data.csv.rows import BadRow, read_rows
from dalang.data.formats import sources
from dalang.data.formats.json_values import as_text, one_document
from dalang.data.table.cells import guarded
from dalang.frontends.reporting import SCRIPT_ERROR
from dalang.frontends.serving.answers import Answer, plain
from dalang.frontends.serving.series import Forecasts
from dalang.frontends.serving.service import Learning, Service, opened, stop_signals
from dalang.interp.diagnostics.errors import visible

Busy = Callable[[], contextlib.AbstractContextManager[None]]

_INPUT = sources.source_name(STANDARD_STREAM)
_MARKS_AND_SPACE = b"\xef\xbb\xbf\xfe\xff\0 \t\r\n"  # in UTF-8 or UTF-16
_NOT_LINES = {
    b"[": (f"{_INPUT} is a JSON list, not an object a line", "pass it through `jq -c '.[]'`"),
    b"\x1f": (f"{_INPUT} is compressed", "pass it through `gunzip`"),
}


def pipe(path: Path, learning: Learning | None) -> int:
    with opened(path, learning) as service, _whole_rows() as busy:
        first = cast(io.BufferedReader, sys.stdin.buffer).peek().lstrip(_MARKS_AND_SPACE)[:1]
        if first in _NOT_LINES:
            raise DalangError(*_NOT_LINES[first])
        lines = (_JsonLines if first == b"{" else _Csv)(service, busy)
        lines.answer_all()
    if service.learner:
        note(f"learned {counted(service.status()['learned'], 'row')}")
    if lines.refused:
        note(f"refused {counted(lines.refused, 'row')}")
    return SCRIPT_ERROR if lines.refused else 0


def _lines() -> Iterator[str]:
    with sources.reading(STANDARD_STREAM) as file:
        is_wide = file.peek().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # PowerShell's
        yield from sources.text_lines(file, _INPUT, "utf-16" if is_wide else "utf-8")


class _JsonLines:
    def __init__(self, service: Service, busy: Busy) -> None:
        self._service, self._busy, self.refused = service, busy, 0

    def answer_all(self) -> None:
        for number, line in enumerate(_lines(), 1):
            if not line.strip():
                print(flush=True)
                continue
            try:
                line.encode()
                document = one_document(line.rstrip(), _INPUT, number)
            except UnicodeError:
                self._give({"error": f"line {number} of {_INPUT} is not UTF-8"})
            except DalangError as error:
                self._give({"error": error.message})
            else:
                self._take(document)

    def _take(self, document: Any) -> None:
        with self._busy():
            answer: Answer = {}
            try:
                self._fill(answer, document)
            except DalangError as error:
                answer["error"] = error.message
            self._give(answer)

    def _fill(self, answer: Answer, document: Any) -> None:
        """A row is predicted once all those before it are learned, and is then learned itself."""
        service, layout = self._service, self._service.layout
        row = layout.row(document)
        answer |= {} if row.key is None else {layout.id: row.key}
        if not (learner := service.learner):
            answer |= service.predict([document])[0]
        elif isinstance(service.answers, Forecasts):  # a forecast goes on from its row's reading
            if layout.targets[0] in document:
                service.learn([document])
                del document[layout.targets[0]]
            answer |= service.predict([document])[0]
        else:
            learner.raise_failure()
            learner.catch_up()
            is_lesson = service.is_lesson(row)
            if row.x is not None or not is_lesson:
                answer |= service.predict([document], keep=not is_lesson)[0]
            if is_lesson:
                service.learn([document])

    def _give(self, answer: Answer) -> None:
        self.refused += "error" in answer
        self._write(answer)
        sys.stdout.flush()

    def _write(self, answer: Answer) -> None:
        print(as_text(answer))


class _Csv(_JsonLines):
    def __init__(self, service: Service, busy: Busy) -> None:
        super().__init__(service, busy)
        self._writer, self._names = csv.writer(sys.stdout, lineterminator="\n"), list[str]()

    def answer_all(self) -> None:
        def refuse(row: BadRow) -> None:
            self._give({"error": row.error.message})

        layout = self._service.layout
        options = CsvOptions(expected=layout.kinds | {layout.id: "text"})
        try:
            for cells in read_rows(STANDARD_STREAM, options, refuse, begin=self._begin):
                self._take(layout.document(cells))
        except DalangError as error:
            if error.hint:  # it would be for a script's call
                error.hint = "`da pipe` takes plain CSV with a header, or JSON Lines"
            raise

    def _begin(self, columns: Collection[str]) -> None:
        service, layout = self._service, self._service.layout
        for name in layout.targets if service.learner else ():
            if name not in columns:
                raise DalangError(f"{_INPUT} has no column `{name}`, which is to be learned")
        if not layout.takes_arrays and (absent := [x for x in layout.inputs if x not in columns]):
            note(f"{_INPUT} lacks the model's {listing(f'`{name}`' for name in absent)}")
        self._names = [layout.id] * (layout.id in columns) + [*service.answers.fields, "error"]
        self._writer.writerow(map(guarded, self._names))

    def _write(self, answer: Answer) -> None:
        self._writer.writerow(_cell(answer.get(name)) for name in self._names)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, str):
        return guarded(visible(value or "").replace("\n", "\\n"))
    return as_text(plain(value))


@contextlib.contextmanager
def _whole_rows() -> Iterator[Busy]:
    """It gives what puts Ctrl-C and SIGTERM off, so that no row is answered and then lost."""
    is_busy, caught = False, list[int]()

    def handle(number: int, frame: Any) -> None:
        if is_busy and not caught:  # a second one is for a row that is stuck
            caught.append(number)
        else:
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    @contextlib.contextmanager
    def busy() -> Iterator[None]:
        nonlocal is_busy
        is_busy = True
        yield
        is_busy = False
        if caught:
            handle(caught[0], None)

    with contextlib.ExitStack() as stack:
        for number in stop_signals():
            stack.callback(signal.signal, number, signal.signal(number, handle))
        yield busy
