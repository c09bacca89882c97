"""`pretrained` beside a ResNet and timm's preprocessing, both written out with their libraries."""

import json
import math
import shutil
from pathlib import Path

import huggingface_hub
import huggingface_hub.constants
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_sample_image

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")

RESNET_18 = "timm/resnet18.a1_in1k"
SMALL = Path(__file__).parents[3] / "examples/data/digits_resnet"


def in_torch(weights, x):
    def normalised(x, conv, norm, stride=1):
        w = weights[f"{conv}.weight"]
        x = F.conv2d(x, w, None, stride, w.shape[-1] // 2, groups=x.shape[1] // w.shape[1])
        parts = ("running_mean", "running_var", "weight", "bias")
        return F.batch_norm(x, *(weights[f"{norm}.{part}"] for part in parts))

    x = F.max_pool2d(normalised(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for at in sorted({".".join(key.split(".")[:2]) for key in weights if key.startswith("layer")}):
        stride = 2 if at.endswith(".0") and at != "layer1.0" else 1
        if f"{at}.conv3.weight" in weights:
            y = normalised(x, f"{at}.conv1", f"{at}.bn1").relu()
            y = normalised(y, f"{at}.conv2", f"{at}.bn2", stride).relu()
            y = normalised(y, f"{at}.conv3", f"{at}.bn3")
        else:
            y = normalised(x, f"{at}.conv1", f"{at}.bn1", stride).relu()
            y = normalised(y, f"{at}.conv2", f"{at}.bn2")
        if f"{at}.downsample.0.weight" in weights:
            x = normalised(x, f"{at}.downsample.0", f"{at}.downsample.1", stride)
        x = (x + y).relu()
    return F.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"]).numpy()


def as_timm(image, side, crop):
    short = math.floor(side / crop)
    size = [int(short * n / min(image.size)) for n in image.size]
    left, top = (round((n - side) / 2) for n in size)
    image = image.resize(size, Image.Resampling.BICUBIC).crop((left, top, left + side, top + side))
    x = (np.asarray(image) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(x).float().movedim(-1, 0)[None]


def compare(name, weights, side, crop, folder):
    engine, photo = dalang.Engine(), Image.fromarray(load_sample_image("china.jpg"))
    photo.save(path := folder / "photo.bmp")
    engine["name"], engine["path"] = name, path
    found = engine.run(f"net = pretrained(name, [{side}, {side}]); net.predict(path)")
    expected = in_torch(load_file(weights), as_timm(photo, side, crop))
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-4)
    np.testing.assert_array_equal(engine.run("net.predict(read_image(path))"), found)


def test_the_real_resnet_18(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    weights = huggingface_hub.hf_hub_download(RESNET_18, "model.safetensors")
    compare(RESNET_18, weights, 64, 0.95, tmp_path)


def test_a_lone_file_with_bottlenecks_and_groups(tmp_path):
    torch.manual_seed(0)
    weights = {"fc.weight": torch.randn(3, 8), "fc.bias": torch.randn(3)}
    shapes = {"conv1": (4, 3, 7, 7)}
    for at, before in ("layer1.0", 4), ("layer2.0", 8):
        shapes |= {f"{at}.conv1": (6, before, 1, 1), f"{at}.conv2": (6, 2, 3, 3)}
        shapes |= {f"{at}.conv3": (8, 6, 1, 1), f"{at}.downsample.0": (8, before, 1, 1)}
    for name, shape in shapes.items():
        norm = name.replace("conv", "bn").replace("sample.0", "sample.1")
        weights[f"{name}.weight"] = torch.randn(shape) / 4
        for part in ("running_mean", "running_var", "weight", "bias"):
            weights[f"{norm}.{part}"] = torch.rand(shape[0]) + 0.2
    save_file(weights, path := tmp_path / "resnext.safetensors")
    compare(path, path, 16, 0.875, tmp_path)
    save_file(weights | {"layer1.0.se.fc1.weight": torch.ones(1, 1)}, path)
    with pytest.raises(dalang.DaError, match=r"not the weights of a plain ResNet.*se\.fc1"):
        compare(path, path, 16, 0.875, tmp_path)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"architecture": "resnetblur18"}, "it is a resnetblur18"),  # it has the same arrays
        ({"pretrained_cfg": {"std": [0, 0, 0]}}, "settings that cannot be used"),
        ({"pretrained_cfg": {"crop_mode": "squash"}}, "settings that cannot be used"),
        ({"pretrained_cfg": 3}, "settings that cannot be used"),
    ],
)
def test_a_config_that_would_give_other_results_is_refused(tmp_path, change, fault):
    config = shutil.copytree(SMALL, tmp_path / "net") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(dalang.DaError, match=fault):
        dalang.Engine().run("pretrained")(config.parent)


def test_offline_it_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(dalang.DaError, match=r"(?s)not on this machine yet.*into a folder"):
        dalang.Engine().run(f'pretrained("{RESNET_18}")')


def test_nothing_is_fetched_without_files_or_for_a_mistyped_path(monkeypatch):
    asked = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *given: asked.append(given))
    with pytest.raises(dalang.DaError, match="may not read or write files"):
        dalang.Engine(files=False).run(f'pretrained("{RESNET_18}")')
    for name in ("resnet18", "weights/lost.safetensors", "/no/such"):
        with pytest.raises(dalang.DaError, match=name):
            dalang.Engine().run(f'pretrained("{name}")')
    assert not asked
