"""What a network is asked to get right."""

import torch
from torch import Tensor
from torch.nn import functional

from indexer.training.architecture import Outputs
from indexer.training.batches import UNKNOWN, Batch

SLOPE = 4.0  # log odds of "denser than" for each grade of the score
DENSE_SHARES = (0.08, 0.22, 0.43, 0.66)  # of the tissue, typical of grades a to d
MUSCLE_REACH = 0.75  # share of the breast's height below which the muscle seldom goes
SHARE_SLACK = 0.04  # by which a map may differ from its grade's share at no cost


def loss(outputs: Outputs, batch: Batch) -> Tensor:
    """Each term counts for the examples that have its truth."""
    cover = functional.avg_pool2d(batch.canvas[:, -1:], 4)
    share, unmapped = dense_share(outputs.maps.sigmoid(), cover), ~batch.has_maps & (batch.view != UNKNOWN)
    graded, taught = batch.grade != UNKNOWN, ~batch.score.isnan()

    denser = (batch.grade[:, None] > torch.arange(3)).float()
    grade = _entropy(SLOPE * (outputs.score[:, None] - torch.tensor([0.5, 1.5, 2.5])), 0.01 + 0.98 * denser).sum(1)
    off_share = ((share - torch.tensor(DENSE_SHARES)[batch.grade]).abs() - SHARE_SLACK).relu()
    dense, muscle = _over(cover, _entropy(outputs.maps, batch.maps)).T
    misplaced = _over(cover, functional.softplus(outputs.maps) * _impossible(cover, batch.view)).sum(1)
    return (
        _mean(grade, graded & ~taught)
        + _mean(3 * (outputs.score - batch.score.nan_to_num()) ** 2, taught)
        + _mean(2 * ((outputs.features - batch.features.nan_to_num()) ** 2).mean(1), taught)
        + _mean(2 * dense + 6 * muscle + 30 * (share - dense_share(batch.maps, cover)) ** 2, batch.has_maps)
        + _mean(20 * off_share**2, graded & unmapped)
        + _mean(3 * misplaced, unmapped)
        + 0.4 * functional.cross_entropy(outputs.view, batch.view, ignore_index=UNKNOWN, label_smoothing=0.01)
        + 0.5 * functional.cross_entropy(outputs.content, batch.content)
    )


def _impossible(cover: Tensor, view: Tensor) -> Tensor:
    """Where anatomy rules each map out: gland just under the skin; muscle on a CC view, or at the foot of an MLO."""
    under_skin = functional.max_pool2d(1 - cover, 3, 1, 1)
    down = torch.linspace(0, 1, cover.shape[2])[:, None]
    no_muscle = torch.stack([down >= 0, down > MUSCLE_REACH, down < 1 - MUSCLE_REACH])[view, None]
    return torch.cat([under_skin, no_muscle.expand_as(cover)], 1)


def _over(cover: Tensor, planes: Tensor) -> Tensor:
    return (planes * cover).sum((2, 3)) / cover.sum((2, 3)).clamp(min=1)


def dense_share(maps: Tensor, cover: Tensor) -> Tensor:
    tissue = cover[:, 0] * (1 - maps[:, 1].detach())
    return (maps[:, 0] * tissue).sum((1, 2)) / (tissue.sum((1, 2)) + 1e-3)


def _entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")


def _mean(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum() / chosen.sum().clamp(min=1)
