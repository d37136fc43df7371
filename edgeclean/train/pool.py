"""Recent scenes, kept on the training device so that the hard ones come round again."""

from __future__ import annotations

import math

import torch
from torch import Tensor

_BATCHES_KEPT = 160


class Pool:
    """Mines the network's own errors, and lets a GPU train faster than its processors can compose scenes."""

    def __init__(self, batch: int, reuse: int, steps: int) -> None:
        self._batch, self._fresh = batch, math.ceil(batch / reuse)
        self._capacity = batch * min(_BATCHES_KEPT, steps + 1) if self._fresh < batch else batch
        self._added = 0
        self._shelves: list[Tensor] = []
        self._hardness = self._drawn = torch.empty(0)

    def wanted(self, step: int) -> int:
        """How many new scenes `draw` takes at this step."""
        return self._fresh if step else self._batch

    def draw(self, *fresh: Tensor) -> list[Tensor]:
        """A batch of the new scenes and, to fill it, old ones by their hardness."""
        count, device = len(fresh[0]), fresh[0].device
        if not self._shelves:
            self._shelves = [part.new_empty((self._capacity, *part.shape[1:])) for part in fresh]
            self._hardness = torch.zeros(self._capacity, device=device)
        places = torch.arange(self._added, self._added + count, device=device) % self._capacity
        self._added += count
        for shelf, part in zip(self._shelves, fresh):
            shelf[places] = part
        # The largest of weight over an exponential draw is a weighted sample without replacement.
        keys = self._hardness / torch.empty_like(self._hardness).exponential_().clamp(min=1e-9)
        self._drawn = keys.index_fill(0, places, math.inf).topk(self._batch, sorted=False).indices.sort().values
        return [shelf[self._drawn] for shelf in self._shelves]

    def rate(self, hardness: Tensor) -> None:
        # The cap keeps a wrongly labelled scene from coming round for ever.
        hardness = hardness.detach().float()
        self._hardness[self._drawn] = 0.3 + (hardness / (hardness.mean() + 1e-9)).clamp(max=3)
