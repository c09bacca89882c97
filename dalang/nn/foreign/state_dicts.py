"""A PyTorch state dict in a safetensors file, as the arrays of each module."""

import re
from pathlib import Path
from typing import TypeAlias

import numpy as np
import safetensors
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.files.container import METADATA, first_bytes

Module: TypeAlias = dict[str, NDArray[np.float32]]
"""A module's own arrays, by the last part of their keys."""

_SAVE = 'in Python: safetensors.torch.save_model(net, "weights.safetensors")'
_PICKLES = (b"PK\3\4", b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5")
_KEY = re.compile(
    r"""(?:(?P<module>.*)\.)?(?:
        (?P<gates>(?:weight|bias)_[ih]h)(?:_l(?P<level>\d+))?(?P<reverse>_reverse)?
        | (?P<own>weight|bias|running_mean|running_var|in_proj_bias|(?:in|q|k|v)_proj_weight)
    )""",
    re.VERBOSE,
)


def read_modules(path: Path) -> dict[str, Module]:
    """By name. A recurrent level is one, as "lstm[0]", and so is a bare parameter."""
    modules: dict[str, Module] = {}
    for key, array in _arrays(path).items():
        if key.endswith("num_batches_tracked"):
            continue
        name, own = key, "weight"
        if found := _KEY.fullmatch(key):
            name = (found["module"] or "") + (f"[{found['level']}]" if found["level"] else "")
            own = "".join(filter(None, found.group("gates", "reverse", "own")))
        modules.setdefault(name, {})[own] = array
    for name, module in list(modules.items()):
        if "in_proj_weight" in module:
            parts = np.array_split(np.atleast_1d(module.pop("in_proj_weight")), 3)
            module |= {f"{x}_proj_weight": part for x, part in zip("qkv", parts, strict=True)}
        if "q_proj_weight" in module:
            inner = modules.pop(f"{name}.out_proj".removeprefix("."), {})
            module |= {f"out_proj.{own}": array for own, array in inner.items()}
    return modules


def _arrays(path: Path) -> Module:
    start = first_bytes(path)
    try:
        with safetensors.safe_open(path, "numpy", backend="pread") as file:
            if METADATA in (file.metadata() or {}):
                raise DalangError(f"{path} is a whole Dalang model", "read it with load_model")
            arrays: Module = file.get_tensors()
    except safetensors.SafetensorError:
        if start[8:10] == b'{"':  # a length, and then the header
            raise DalangError(f"{path} is cut short or damaged") from None
        if start.startswith(_PICKLES):
            raise DalangError(
                f"{path} is a pickle, as torch.save writes, and reading one can run any code",
                f"save the weights again {_SAVE}",
            ) from None
        raise DalangError(f"{path} is not a safetensors file", f"write one {_SAVE}") from None
    except (TypeError, AttributeError) as error:
        raise DalangError(f"{path} holds numbers of a type that is not read ({error})") from None
    return arrays
