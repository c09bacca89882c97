"""Opening the one local file that a reader of media is given."""

import os
from pathlib import Path
from typing import BinaryIO

from dalang.base.errors import DalangError
from dalang.base.files import explain_os_error
from dalang.data.formats.sources import refuse_address

DAMAGE_HINT = "copy, download or export it again"


def open_file(path: Path) -> BinaryIO:
    refuse_address(path)
    try:
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "a pipe or a device"
            raise DalangError(f"{path} is {what}, not a file")
        if path.stat().st_size == 0:
            raise DalangError(f"{path} is empty")
        # By descriptor, so that FFmpeg sees no name to take for an address, a pattern or a format.
        return os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb", buffering=0)
    except OSError as error:
        raise explain_os_error(error) from error
