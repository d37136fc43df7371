"""The training loop, shared by the segmenters and the detectors."""

from __future__ import annotations

import copy
import math
import os
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Protocol

import cv2
import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from edgeclean.errors import InputError
from edgeclean.files import replacing
from edgeclean.train.augment import relit
from edgeclean.train.networks import store
from edgeclean.train.optimisers import optimiser_for
from edgeclean.train.pool import Pool
from edgeclean.train.recipe import Recipe

_SAVE_EVERY_S = 60
_CURVE_POINTS = 200


class Task(Protocol):
    classes: tuple[str, ...]
    pictures: int

    def scene(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A BGR picture and its target, each always of the same shape."""

    def loss(self, network: nn.Module, pictures: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The batch's loss, and how hard each scene was."""


class _Scenes(Dataset):
    """A step's new scenes. They depend on the seed, the step and the rank alone, so a run can be repeated."""

    def __init__(self, task: Task, seed: tuple[int, int], count: Callable[[int], int]) -> None:
        self._task, self._seed, self._count = task, seed, count

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        rng = np.random.default_rng([*self._seed, step])
        pictures, targets = zip(*(self._task.scene(rng) for _ in range(self._count(step))))
        return torch.from_numpy(np.stack(pictures)), torch.from_numpy(np.stack(targets))


def train(task: Task, recipe: Recipe, out: Path, workers: int) -> Iterator[tuple[int, int, float]]:
    """Train, or go on from the checkpoint in `out`. Yields the step, the last step and the recent loss."""
    rank, world, device = _join_group()
    steps = math.ceil(recipe.epochs * task.pictures / recipe.batch) if recipe.epochs else recipe.steps
    state = _resumed(out, recipe) or {"step": 0, "seconds": 0.0, "curve": []}
    torch.manual_seed(recipe.seed)
    network = store.build(recipe, len(task.classes), pretrained=not state["step"] and not recipe.start_from)
    if state["step"] or recipe.start_from:
        source = recipe.start_from or out
        store.adopt(network, state["network"] if state["step"] else store.read_weights(source), source)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average, optimiser = copy.deepcopy(network), optimiser_for(network, recipe)
    if state["step"]:
        average.load_state_dict(state["average"])
        optimiser.load_state_dict(state["optimiser"])
    shared = nn.parallel.DistributedDataParallel(network) if world > 1 else network
    live, averaged = ([t for t in n.state_dict().values() if t.is_floating_point()] for n in (network, average))

    batch, first = max(1, recipe.batch // world), state["step"]
    pool = Pool(batch, recipe.reuse, steps)
    scenes = _Scenes(task, (recipe.seed, rank), lambda step: pool.wanted(step - first))
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)  # a confident network has many such gradients, and each stalls a CPU
    loader = DataLoader(
        scenes,
        batch_size=None,
        sampler=range(first, steps),
        num_workers=workers,
        pin_memory=device.type == "cuda",
        multiprocessing_context="fork" if workers else None,
    )
    halved = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    losses, saved_s = [], time.monotonic()
    for step, (pictures, targets) in enumerate(loader, start=first + 1):
        torch.manual_seed((recipe.seed * 1009 + rank) * 10_000_019 + step)
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * (_rate(step, steps) if recipe.decay else 1)
        pictures, targets = (part.to(device, non_blocking=True) for part in (pictures, targets))
        drawn = pool.draw(relit(pictures) if recipe.detects or recipe.scenes != "paper" else pictures, targets)
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            loss, hardness = task.loss(shared, *drawn)
        pool.rate(hardness)
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        get_ema_multi_avg_fn(min(0.999, step / (step + 12)))(averaged, live, step)
        losses.append(loss.detach())
        if step % math.ceil(steps / _CURVE_POINTS) and step < steps:
            continue
        recent = torch.stack(losses).mean().item()
        if not math.isfinite(recent):
            raise InputError(f"Training diverged by step {step}. Start again with a lower --learning-rate.")
        state["curve"].append((step, recent))
        losses.clear()
        if rank == 0 and (step == steps or time.monotonic() > saved_s + _SAVE_EVERY_S):
            state["seconds"] += time.monotonic() - saved_s
            state.update(step=step, network=network.state_dict(), average=average.state_dict())
            state.update(optimiser=optimiser.state_dict(), classes=task.classes, recipe=recipe.model_dump(mode="json"))
            with replacing(out / store.CHECKPOINT) as scratch:
                torch.save({**state, "version": store.CHECKPOINT_VERSION}, scratch)
            saved_s = time.monotonic()
        yield step, steps, recent
    if world > 1:
        distributed.destroy_process_group()


def _join_group() -> tuple[int, int, torch.device]:
    """This process's rank, the number of processes and its device, from torchrun's variables."""
    rank, world = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    if world > 1:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return rank, world, device


def _resumed(out: Path, recipe: Recipe) -> dict[str, Any] | None:
    if not (out / store.CHECKPOINT).exists():
        return None
    state = store.read_checkpoint(out)
    now = recipe.model_dump(mode="json")
    changed = [key for key, value in state["recipe"].items() if value != now[key] and key not in ("steps", "epochs")]
    if changed:
        raise InputError(f"{out} holds a run with another {' and '.join(changed)}. Choose a new --out folder.")
    return state


def _rate(step: int, steps: int) -> float:
    return min(1.0, step / (0.03 * steps)) * (0.505 + 0.495 * math.cos(math.pi * step / steps))
