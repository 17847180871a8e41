"""A training loop for CPUs that can be stopped and resumed."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from headcam.files import replacing
from headcam.results.labels import Entry
from headcam.training.augment import random_view
from headcam.training.loss import detection_loss, targets_for

log = logging.getLogger(__name__)

BATCHES_PER_STEP = 2
WARM_UP_STEPS = 60
STEPS_PER_CHECKPOINT = 100


@dataclass(frozen=True)
class Source:
    entries: Sequence[Entry]
    share: float
    first_person: bool


@dataclass(frozen=True)
class Schedule:
    steps: int
    pixels_per_batch: int
    sizes_px: Sequence[tuple[int, int]]
    seed: int


def mixed_precision() -> torch.autocast:
    """bfloat16 is far slower than float32 on a CPU that lacks it."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def fit(
    network: nn.Module,
    parameter_groups: list[dict[str, Any]],
    sources: Sequence[Source],
    schedule: Schedule,
    checkpoint: Path,
) -> None:
    """Trains `network` in place, going on from `checkpoint` if there is one."""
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

    def gradients(step: int, batch: int) -> tuple[float, tuple[Tensor, ...]]:
        rng = np.random.default_rng([schedule.seed, step, batch])
        # A step's batches have one size, so that they take equally long.
        size_px = schedule.sizes_px[step % len(schedule.sizes_px)]
        count = round(schedule.pixels_per_batch / (size_px[0] * size_px[1]))
        loss = _batch_loss(network, sources, size_px, count, rng)
        return loss.item(), torch.autograd.grad(loss, parameters)

    # One batch per thread scales better than splitting each small operation across cores.
    threads = max((os.cpu_count() or 1) // BATCHES_PER_STEP, 1)
    torch.set_num_threads(threads)
    network.train()
    losses: list[float] = []
    with ThreadPoolExecutor(BATCHES_PER_STEP, "batch", torch.set_num_threads, (threads,)) as pool:
        for step in range(done, schedule.steps):
            share = min(
                (step + 1) / WARM_UP_STEPS, 1, (schedule.steps - step) / schedule.steps / 0.6
            )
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
                log.info("%s step %d: loss %.3f", checkpoint.stem, step + 1, np.mean(losses))
                losses.clear()
    network.eval()


def _batch_loss(
    network: nn.Module,
    sources: Sequence[Source],
    size_px: tuple[int, int],
    count: int,
    rng: np.random.Generator,
) -> Tensor:
    shares = np.array([source.share for source in sources])
    examples = []
    for chosen in rng.choice(len(sources), count, p=shares / shares.sum()):
        source = sources[chosen]
        entry = source.entries[rng.integers(len(source.entries))]
        examples.append(random_view(entry, size_px, source.first_person, rng))
    with mixed_precision():
        output = network(torch.from_numpy(np.stack([example.rgb for example in examples])))
    return detection_loss(output, targets_for(examples, *output.shape[2:]))
