"""The network: the first three stages of ResNet-18, with a head for the maps and one for the whole breast."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from indexer.network.canvas import CONTENTS, FEATURES, PLANES, VIEWS

PRETRAINED = "timm/resnet18.a1_in1k"
WIDTHS = (64, 128, 256)
MAP_WIDTH = 24  # channels of the head that draws the maps


class Outputs(NamedTuple):
    score: Tensor
    """Rises with density, by about 1 a grade."""
    maps: Tensor
    """Logits of dense tissue and of muscle."""
    view: Tensor
    content: Tensor
    features: Tensor


class Block(nn.Module):
    """ResNet's basic block, with the names that its published weights have."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1, self.bn1 = _convolution(inputs, outputs, 3, stride)
        self.conv2, self.bn2 = _convolution(outputs, outputs, 3)
        self.downsample = nn.Identity() if stride == 1 else nn.Sequential(*_convolution(inputs, outputs, 1, stride))

    def forward(self, planes: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(planes)).relu())) + self.downsample(planes)).relu()


class Network(nn.Module):
    def __init__(self, widths: tuple[int, ...] = WIDTHS) -> None:
        super().__init__()
        self.widths = widths
        self.stem = nn.Sequential(*_convolution(PLANES - 1, widths[0], 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Block(before, width), Block(width, width))
            for before, width in zip((widths[0], *widths), widths, strict=False)
        )
        self.lateral = nn.ModuleList(nn.Conv2d(width, MAP_WIDTH, 1) for width in widths)
        self.context = nn.Linear(widths[-1], MAP_WIDTH)
        self.draw = nn.Sequential(
            nn.ReLU(), *_convolution(MAP_WIDTH, MAP_WIDTH, 3), nn.ReLU(), nn.Conv2d(MAP_WIDTH, 2, 1)
        )
        self.norm = nn.BatchNorm1d(widths[-1])
        self.heads = nn.Linear(widths[-1], 1 + len(VIEWS) + len(CONTENTS) + FEATURES)
        nn.init.zeros_(self.heads.weight)

    def forward(self, canvas: Tensor) -> Outputs:
        return self.outputs(canvas, self.stages(canvas))

    def stages(self, canvas: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.layer1(self.stem(canvas[:, :-1]))
        middle = self.layer2(fine)
        return fine, middle, self.layer3(middle)

    def outputs(self, canvas: Tensor, stages: tuple[Tensor, Tensor, Tensor]) -> Outputs:
        fine, middle, coarse = stages
        cover = functional.avg_pool2d(canvas[:, -1:], 16)
        pooled = self.norm((coarse * cover).sum((2, 3)) / (cover.sum((2, 3)) + 1e-3))
        merged = self.lateral[2](coarse) + self.context(pooled)[..., None, None]
        for lateral, planes in ((self.lateral[1], middle), (self.lateral[0], fine)):
            merged = functional.interpolate(merged, scale_factor=2.0) + lateral(planes)
        maps = self.draw(merged).float()
        with torch.autocast("cpu", enabled=False):
            heads = self.heads(pooled.float())
        score, view, content, features = heads.split([1, len(VIEWS), len(CONTENTS), FEATURES], 1)
        return Outputs(1.5 + score[:, 0] / 4, maps, view, content, features)


def pretrained() -> Network:
    """With ImageNet's weights, which are downloaded from Hugging Face."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    network = Network()
    weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    weights["stem.0.weight"] = weights["conv1.weight"].sum(1, keepdim=True).repeat(1, PLANES - 1, 1, 1)
    weights |= {name.replace("bn1", "stem.1"): value for name, value in weights.items() if name.startswith("bn1")}
    network.load_state_dict(weights, strict=False)
    return network


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
