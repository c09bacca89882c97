"""`da kernel`: tells Jupyter how to start the kernel."""

import json
import sys
import tempfile
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.base.extras import import_extra
from dalang.base.files import explain_os_error

_SPEC = {
    # With -P, a file such as `random.py` beside a notebook is not taken for the library.
    "argv": [sys.executable, "-P", "-m", f"{__package__}.kernel", "-f", "{connection_file}"],
    "display_name": "Dalang",
    "language": "dalang",
    "metadata": {"supported_encryption": ["curve"]},  # ipykernel does it, when Jupyter asks
}


def install_command(options: list[str]) -> str:
    """Install the kernel for this user, or for this environment alone, and say where it went."""
    if options not in ([], ["--user"], ["--sys-prefix"]):
        raise DalangError(
            f"`da kernel` cannot take `{' '.join(options)}`",
            "write `da kernel`, or `da kernel --sys-prefix` for this environment's Jupyter only",
        )
    import_extra("ipykernel", "notebook", "the Jupyter kernel")
    from jupyter_client.kernelspec import KernelSpecManager

    prefix = sys.prefix if options == ["--sys-prefix"] else None
    with tempfile.TemporaryDirectory() as scratch:
        # A folder of its own, since Jupyter copies the scratch folder's private permissions too.
        (folder := Path(scratch, "dalang")).mkdir()
        (folder / "kernel.json").write_text(json.dumps(_SPEC, indent=1), encoding="utf-8")
        try:
            home = KernelSpecManager().install_kernel_spec(
                str(folder), user=prefix is None, prefix=prefix
            )
        except OSError as error:
            raise explain_os_error(error) from None
    return f"installed the Dalang kernel in {home}"
