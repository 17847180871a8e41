"""A training loop for CPUs that can be stopped and resumed."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from headcam.files import replacing

log = logging.getLogger(__name__)

BATCHES_PER_STEP = 2
WARM_UP_STEPS = 60
STEPS_PER_CHECKPOINT = 100


@dataclass(frozen=True)
class Schedule:
    steps: int
    seed: int
    slowing_share: float  # the learning rate falls to zero over this last share of the steps


def mixed_precision() -> torch.autocast:
    """bfloat16 is far slower than float32 on a CPU that lacks it."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def fit(
    network: nn.Module,
    parameter_groups: list[dict[str, Any]],
    batch_for: Callable[[int, np.random.Generator], tuple[Any, ...]],
    schedule: Schedule,
    checkpoint: Path,
) -> None:
    """Trains `network` in place, going on from `checkpoint` if there is one.

    `network` takes what `batch_for` draws for a step, and gives its losses.
    """
    optimiser = torch.optim.AdamW(
        parameter_groups, weight_decay=0.03, betas=(0.9, 0.98), fused=True
    )
    peak_rates = [group["lr"] for group in optimiser.param_groups]
    parameters = [p for group in optimiser.param_groups for p in group["params"]]
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["steps"]

    def gradients(step: int, batch: int) -> tuple[list[float], tuple[Tensor, ...]]:
        inputs = batch_for(step, np.random.default_rng([schedule.seed, step, batch]))
        with mixed_precision():
            losses = network(*inputs)
        return losses.tolist(), torch.autograd.grad(losses.sum(), parameters)

    # One batch per thread scales better than splitting each small operation across cores.
    threads = max((os.cpu_count() or 1) // BATCHES_PER_STEP, 1)
    torch.set_num_threads(threads)
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
            layer.eval()  # a frozen layer keeps its statistics too
    losses: list[list[float]] = []
    with ThreadPoolExecutor(BATCHES_PER_STEP, "batch", torch.set_num_threads, (threads,)) as pool:
        for step in range(done, schedule.steps):
            to_go = (schedule.steps - step) / schedule.steps
            share = min((step + 1) / WARM_UP_STEPS, 1, to_go / schedule.slowing_share)
            for group, peak_rate in zip(optimiser.param_groups, peak_rates, strict=True):
                group["lr"] = peak_rate * share
            batches = list(pool.map(gradients, repeat(step), range(BATCHES_PER_STEP)))
            losses += [loss for loss, _ in batches]
            for parameter, first, *rest in zip(parameters, *(g for _, g in batches), strict=True):
                parameter.grad = torch.empty_like(parameter).copy_(sum(rest, first))
            nn.utils.clip_grad_norm_(parameters, 10.0, foreach=True)
            optimiser.step()
            if (step + 1) % STEPS_PER_CHECKPOINT == 0 or step + 1 == schedule.steps:
                state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
                with replacing(checkpoint) as unfinished, unfinished.open("wb") as file:
                    torch.save(state | {"steps": step + 1}, file)
                means = np.mean(losses, axis=0).round(3)
                log.info("%s step %d: losses %s", checkpoint.stem, step + 1, means)
                losses.clear()
    network.eval()
