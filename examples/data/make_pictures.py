"""Writes handwriting/, digits_resnet/ and digits_cnn.safetensors from digits.csv, with PyTorch."""

import json
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_model
from torch import nn

HERE = Path(__file__).parent
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SIDE = 32


class Block(nn.Module):
    def __init__(self, before, after, stride):
        super().__init__()
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(after), nn.BatchNorm2d(after)
        shortcut = nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)
        self.downsample = nn.Sequential(*shortcut * (stride > 1))

    def forward(self, x):
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


def trained(net, X, y, epochs):
    optimizer = torch.optim.Adam(net.parameters(), 0.005)
    for _ in range(epochs):
        for rows in torch.randperm(len(X)).split(64):
            optimizer.zero_grad()
            nn.functional.cross_entropy(net(X[rows]), y[rows]).backward()
            optimizer.step()
    return net


torch.manual_seed(0)
table = np.loadtxt(HERE / "digits.csv", delimiter=",", skiprows=1)
X, y = torch.tensor(table[:, :64] / 16).float().view(-1, 1, 8, 8), torch.tensor(table[:, 64]).long()
pictures = [Image.fromarray((x[0] * 255).round().byte().numpy()) for x in X]

for digit in (7, 8, 9):
    for count, row in enumerate(np.flatnonzero(y == digit)[::12][:15]):
        folder = HERE / "handwriting" / ("test" if count % 3 == 2 else "train") / WORDS[digit]
        folder.mkdir(parents=True, exist_ok=True)
        pictures[row].save(folder / f"{row}.png")

cnn = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(72, 10))
save_model(trained(cnn, X[:1500], y[:1500], 30), HERE / "digits_cnn.safetensors")

parts = OrderedDict(
    conv1=nn.Conv2d(3, 16, 7, 2, 3, bias=False),
    bn1=nn.BatchNorm2d(16),
    relu=nn.ReLU(),
    maxpool=nn.MaxPool2d(3, 2, 1),
    layer1=nn.Sequential(Block(16, 16, 1)),
    layer2=nn.Sequential(Block(16, 32, 2)),
    pool=nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    fc=nn.Linear(32, 7),
)
large = np.stack([x.resize((SIDE, SIDE), Image.Resampling.BICUBIC) for x in pictures])
large = torch.tensor(large)[:, None].expand(-1, 3, -1, -1) / 127.5 - 1
(folder := HERE / "digits_resnet").mkdir(exist_ok=True)
save_model(trained(nn.Sequential(parts), large[y < 7], y[y < 7], 4), folder / "model.safetensors")
settings = {"input_size": [3, SIDE, SIDE], "crop_pct": 1.0, "mean": [0.5] * 3, "std": [0.5] * 3}
config = {"architecture": "resnet6", "label_names": WORDS[:7], "pretrained_cfg": settings}
(folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
