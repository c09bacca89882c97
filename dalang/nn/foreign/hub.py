"""Finding a pretrained network's weights and settings, on this machine or on Hugging Face."""

import json
import os
import re
from pathlib import Path
from typing import Any

from dalang.base.errors import DalangError
from dalang.base.extras import import_extra
from dalang.nn.foreign.resnets import FAMILY

DEFAULT = "timm/resnet18.a1_in1k"
_WEIGHTS, _CONFIG = "model.safetensors", "config.json"


def located(name: Path) -> tuple[Path, dict[str, Any]]:
    """The weights' file, and timm's config for them; that of a lone file is empty."""
    if os.path.isdir(name):  # noqa: PTH112 (`Path.is_dir` raises for a name that is too long)
        name /= _WEIGHTS
    elif not os.path.exists(name) and name.suffix not in (".safetensors", ".pt", ".pth", ".bin"):  # noqa: PTH110
        config = _config(_downloaded(name.as_posix(), _CONFIG), name)  # it may spare the weights
        return _downloaded(name.as_posix(), _WEIGHTS), config
    beside = name.with_name(_CONFIG)
    return name, _config(beside, name) if name.name == _WEIGHTS and beside.is_file() else {}


def _config(path: Path, name: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        raise DalangError(f"{path} cannot be read as JSON") from None
    architecture = config.get("architecture") if isinstance(config, dict) else None
    if not re.fullmatch(FAMILY, str(architecture)) or config.get("model_args"):
        raise DalangError(
            f"{name} is not a plain ResNet, ResNeXt or wide ResNet in timm's format"
            + f": it is a {architecture}" * isinstance(architecture, str),
            f'try "{DEFAULT}"; or build the network from layers, and fill it with load_weights',
        )
    return dict(config)


def _downloaded(repository: str, file: str) -> Path:
    """From the cache, once it has been fetched."""
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
        raise DalangError(
            f"there is no file or folder {repository}",
            f'a name on Hugging Face starts with its owner, as "{DEFAULT}" does',
        )
    hub = import_extra("huggingface_hub", "pretrained", f"downloading {repository}")
    from huggingface_hub import errors

    try:
        return Path(hub.hf_hub_download(repository, file))
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise DalangError(
            f"{repository} is neither a folder here nor a public model on Hugging Face",
            f'check the name, which is like "{DEFAULT}"; for a private one, set HF_TOKEN',
        ) from None
    except errors.RemoteEntryNotFoundError:
        raise DalangError(f"{repository} on Hugging Face has no {file}") from None
    except Exception as error:  # those of the network have no base class in common
        reason = str(error.__cause__ or error).partition("\n")[0][:200]
        raise DalangError(
            f"{repository} is not on this machine yet, and could not be downloaded ({reason})",
            f"run this once with a connection, and HF_HUB_OFFLINE unset; or copy {_WEIGHTS} and "
            f"{_CONFIG} from https://huggingface.co/{repository} into a folder, and give its path",
        ) from error
