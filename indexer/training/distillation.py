"""A network of half the width: the strongest channels of a trained one, taught to mimic it."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from indexer.training.architecture import Network, Outputs
from indexer.training.batches import Batch
from indexer.training.loop import optimize
from indexer.training.loss import loss

HINT_WEIGHT = 4.0  # of the error in rebuilding each of the wide network's stages, relative to that stage's energy
EVERY = slice(None)


def distil(wide: Network, batches: Iterator[Batch], steps: int, rate: float) -> Network:
    narrow = _pruned(wide.eval())
    adapters = nn.ModuleList(nn.Conv2d(width // 2, width, 1) for width in wide.widths)

    def cost(batch: Batch) -> Tensor:
        with torch.no_grad():
            hints = wide.stages(batch.canvas)
            wanted = wide.outputs(batch.canvas, hints)
        stages = narrow.stages(batch.canvas)
        outputs = narrow.outputs(batch.canvas, stages)
        errors = (
            functional.mse_loss(adapter(stage), hint) / hint.square().mean()
            for adapter, stage, hint in zip(adapters, stages, hints, strict=True)
        )
        return loss(outputs, batch) / 2 + _difference(outputs, wanted) + HINT_WEIGHT * sum(errors) / len(stages)

    optimize(nn.ModuleList([narrow, adapters]), cost, batches, steps, rate)
    return narrow


def _difference(outputs: Outputs, wanted: Outputs) -> Tensor:
    maps = functional.binary_cross_entropy_with_logits(outputs.maps, wanted.maps.sigmoid())
    return (
        3 * functional.mse_loss(outputs.score, wanted.score)
        + 2 * functional.mse_loss(outputs.features, wanted.features)
        + 8 * maps
        + 0.4 * functional.cross_entropy(outputs.view, wanted.view.softmax(1))
        + 0.5 * functional.cross_entropy(outputs.content, wanted.content.softmax(1))
    )


@torch.no_grad()
def _pruned(wide: Network) -> Network:
    """Keep the half of each layer's channels that batch normalisation scales up most."""
    narrow = Network(tuple(width // 2 for width in wide.widths))
    layers = [(getattr(narrow, name), getattr(wide, name)) for name in ("layer1", "layer2", "layer3")]
    kept = [_upper_half(sum(block.bn2.weight.abs() for block in layer)) for _, layer in layers]
    _copy(narrow.stem[0], wide.stem[0], kept[0], EVERY)
    _copy(narrow.stem[1], wide.stem[1], kept[0])
    inputs = kept[0]
    for (new_layer, old_layer), outputs in zip(layers, kept, strict=True):
        for new, old in zip(new_layer, old_layer, strict=True):
            inner = _upper_half(old.bn1.weight.abs() * old.conv2.weight.square().sum((0, 2, 3)).sqrt())
            _copy(new.conv1, old.conv1, inner, inputs)
            _copy(new.bn1, old.bn1, inner)
            _copy(new.conv2, old.conv2, outputs, inner)
            _copy(new.bn2, old.bn2, outputs)
            for part, whole in zip(new.downsample.children(), old.downsample.children(), strict=True):
                _copy(part, whole, outputs, inputs)
            inputs = outputs
    for new, old, channels in zip(narrow.lateral, wide.lateral, kept, strict=True):
        _copy(new, old, EVERY, channels)
    _copy(narrow.norm, wide.norm, kept[-1])
    for name in ("context", "heads"):
        _copy(getattr(narrow, name), getattr(wide, name), EVERY, kept[-1])
    narrow.draw.load_state_dict(wide.draw.state_dict())
    return narrow


def _upper_half(strengths: Tensor) -> Tensor:
    return strengths.topk(len(strengths) // 2).indices


def _copy(new: nn.Module, old: nn.Module, outputs: Tensor | slice, inputs: Tensor | slice = EVERY) -> None:
    values = {name: value[outputs] for name, value in old.state_dict().items() if value.ndim}
    new.load_state_dict({name: one[:, inputs] if one.ndim > 1 else one for name, one in values.items()}, strict=False)
