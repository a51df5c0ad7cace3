"""Train one network, and run it on examples."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from indexer.training.architecture import Network, Outputs
from indexer.training.augment import Example
from indexer.training.batches import Batch
from indexer.training.loss import loss

WEIGHT_DECAY = 0.05
HEAD_RATE = 3  # times the learning rate of the pretrained layers
LOG_STEPS = 200

log = logging.getLogger(__name__)


def mixed_precision() -> torch.autocast:
    """bfloat16 is five times as fast as single precision where the processor has it, and far slower elsewhere."""
    return torch.autocast("cpu", torch.bfloat16, enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16")))


def train(network: Network, batches: Iterator[Batch], steps: int, rate: float) -> Network:
    optimize(network, lambda batch: loss(network(batch.canvas), batch), batches, steps, rate)
    return network


def optimize(
    network: nn.Module, cost: Callable[[Batch], Tensor], batches: Iterator[Batch], steps: int, rate: float
) -> None:
    """AdamW over one cycle of the learning rate."""
    network.train().to(memory_format=torch.channels_last)
    groups = [{"params": [one], "weight_decay": WEIGHT_DECAY * (one.ndim > 1)} for one in network.parameters()]
    rates = [rate * (1 if name.startswith(("stem", "layer")) else HEAD_RATE) for name, _ in network.named_parameters()]
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rates, total_steps=steps, pct_start=0.15)
    recent = []
    for step, batch in zip(range(1, steps + 1), batches, strict=False):
        with mixed_precision():
            value = cost(replace(batch, canvas=batch.canvas.contiguous(memory_format=torch.channels_last)))
        optimizer.zero_grad()
        value.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimizer.step()
        schedule.step()
        recent.append(value.item())
        if step % LOG_STEPS == 0:
            log.info("step %d of %d: loss %.3f", step, steps, np.mean(recent[-LOG_STEPS:]))
    network.eval()


@torch.no_grad()
def predict(network: Network, examples: Sequence[Example]) -> Outputs:
    canvases = torch.from_numpy(np.stack([example.canvas for example in examples]))
    with mixed_precision():
        parts = [network(part.contiguous(memory_format=torch.channels_last)) for part in canvases.split(32)]
    return Outputs(*map(torch.cat, zip(*parts, strict=True)))
