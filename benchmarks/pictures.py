"""The pretrained ResNet-18 beside PyTorch, frozen and fine-tuned. It is downloaded once."""

import copy
import math
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from sklearn.datasets import load_sample_images
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from benchmarks.comparison import Feature
from benchmarks.harness import value_of
from benchmarks.pytorch import tensor, with_each_thread_count

NAME, SIDE, FILES, COUNT, BATCH, RATE = "timm/resnet18.a1_in1k", 112, 400, 96, 32, 3e-4
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

Ways = list[tuple[str, Callable[[], Any]]]


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(before, after, 3, after // before, 1, bias=False)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(after), nn.BatchNorm2d(after)
        shortcut = nn.Conv2d(before, after, 1, 2, bias=False), nn.BatchNorm2d(after)
        self.downsample = nn.Sequential(*shortcut * (after > before))

    def forward(self, x: Tensor) -> Any:
        branch = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return branch.add_(self.downsample(x)).relu_()


def _backbone() -> nn.Module:
    parts: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        pool=nn.Sequential(nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)),
    )
    for stage, (before, after) in enumerate(pairwise([64, 64, 128, 256, 512]), start=1):
        parts[f"layer{stage}"] = nn.Sequential(_Block(before, after), _Block(after, after))
    parts["mean"] = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    net, weights = nn.Sequential(parts), load_file(hf_hub_download(NAME, "model.safetensors"))
    net.load_state_dict({key: x for key, x in weights.items() if not key.startswith("fc.")})
    net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return net


def _folder() -> dict[str, Any]:
    """Parts of scikit-learn's two photographs, as JPEG files of 375 × 500."""
    random = np.random.default_rng(0)
    for label, photo in enumerate(load_sample_images().images):
        (folder := Path("photos", str(label))).mkdir(parents=True)
        for index, (top, left) in enumerate(random.integers(0, 270, (FILES // 2, 2))):
            part = Image.fromarray(photo[top : top + 150, left : left + 200])
            part.resize((500, 375)).save(folder / f"{index}.jpg")
    return {"net": value_of(f'pretrained("{NAME}", [{SIDE}, {SIDE}])')}


def _normalised(pictures: Any) -> Tensor:
    return tensor((pictures - _MEAN) / _STD).movedim(-1, 1)


def _read(path: Path) -> Any:
    short = math.floor(SIDE / 0.95)
    image = Image.open(path).resize((short * 4 // 3, short), Image.Resampling.BICUBIC)
    left, top = (round((n - SIDE) / 2) for n in image.size)
    return np.asarray(image.crop((left, top, left + SIDE, top + SIDE)), np.float32) / 255


def _frozen(net: Any) -> Ways:
    body, paths = _backbone().eval(), sorted(Path("photos").glob("*/*"))

    @torch.inference_mode()
    def fit() -> Any:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            X = _normalised(np.stack(list(pool.map(_read, paths))))
        found = torch.cat([body(part) for part in torch.split(X, 16)]).numpy()
        found = (found - found.mean(0)) / np.sqrt((found.var(0) + found.var(0).mean()) / 2)
        head = LogisticRegression(C=0.3).fit(found, [path.parent.name for path in paths])
        return head.predict_proba(found[:1])

    return with_each_thread_count(fit)


def _with_new_head() -> dict[str, Any]:
    net, data = _folder()["net"], value_of(f'read_images("photos", [{SIDE}, {SIDE}])')
    headed = """net.cut(-2).add_head(dense_layer(512, 2, init = "zeros"))"""
    net = value_of(f'{headed}.compile(loss = "cross_entropy", lr = {RATE})', net=net)
    order = np.random.default_rng(0).permutation(FILES)[:COUNT]
    return {"net": net, "X": data["pictures"][order], "y": np.array(data["labels"], float)[order]}


def _fine_tuned(net: Any, X: Any, y: Any) -> Ways:
    first = nn.Sequential(_backbone(), head := nn.Linear(512, 2))
    for values in head.parameters():
        values.data.zero_()
    inputs, labels = _normalised(X), torch.tensor(y).long()

    def fit() -> float:
        optimizer = torch.optim.Adam((peer := copy.deepcopy(first)).parameters(), RATE, fused=True)
        losses = []
        for rows, own in zip(torch.split(inputs, BATCH), torch.split(labels, BATCH), strict=True):
            optimizer.zero_grad()
            loss: Any = nn.functional.cross_entropy(peer(rows), own)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        return float(np.mean(losses))

    return with_each_thread_count(fit)


FEATURES = [
    Feature(
        f"`fit_images`, {FILES} JPEG files, frozen ResNet-18 at {SIDE} × {SIDE}",
        _folder,
        'result = fit_images("photos", net)',
        _frozen,
        1.2,
        2,
        checked='result.predict_proba("photos/0/0.jpg")',
        tolerance=0.01,
    ),
    Feature(
        f"`fit`, {COUNT} × {SIDE} × {SIDE}, fine-tuning ResNet-18, batch {BATCH}, 1 epoch",
        _with_new_head,
        f"result = net.fit(X, y, 1, {BATCH}, shuffle = false)",
        _fine_tuned,
        1.5,
        2,
        lambda net, X, y: net.fit(X, y, 1, BATCH, shuffle=False),
        "result.loss_history[end]",
        tolerance=0.002,
    ),
]
