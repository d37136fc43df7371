"""Finding a trained network's false alarms in the stock, so that scenes can show them far more often."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import nn

from edgeclean.train.augment import normalised
from edgeclean.train.datasets import CLEAN, LITTER, SPECKLED, Labelled
from edgeclean.train.networks.layers import litter_logits
from edgeclean.train.scenes import blemishes
from edgeclean.train.scenes.stock import Stock

_APART_PX = 25
_MOST_A_PICTURE = 8
_SUSPECT_LOGIT = -0.5


def mine(stock: Stock, network: nn.Module) -> None:
    """Aim crops at the false alarms, and lift those on lanes as blemishes. Stronger ones are listed more often."""
    stock.photos = [replace(photo, sights=[*photo.sights, *false_alarms(network, photo)]) for photo in stock.photos]
    lanes = {id(lane): lane for lane in stock.lanes}
    mined = {key: replace(lane, sights=false_alarms(network, lane)) for key, lane in lanes.items()}
    stock.lanes += [mined[id(lane)] for lane in stock.lanes for _ in mined[id(lane)].sights[::2]]
    lifted = [patch for lane in mined.values() for patch in blemishes.lift(lane)]
    stock.blemishes += lifted * 3


def false_alarms(network: nn.Module, source: Labelled) -> list[list[float]]:
    """Their (x, y) in the source's pixels."""
    size = [max(round(side / source.px_per_cm / 16), 1) * 16 for side in source.label.shape[::-1]]
    picture = cv2.resize(source.picture, size, interpolation=cv2.INTER_AREA)
    label = cv2.resize(source.label, size, interpolation=cv2.INTER_NEAREST_EXACT)
    with torch.no_grad():
        logits = litter_logits(network(normalised(torch.from_numpy(picture)[None])))[0, 0].numpy()
    logits = np.where(label == SPECKLED, cv2.erode(logits, np.ones((3, 3))), logits)  # a speck there may be litter
    clean = np.isin(label, (CLEAN, SPECKLED)) & ~(cv2.dilate((label == LITTER).view(np.uint8), np.ones((9, 9))) > 0)
    logits[~clean] = -np.inf
    rows, columns = np.nonzero((logits == cv2.dilate(logits, np.ones((_APART_PX,) * 2))) & (logits > _SUSPECT_LOGIT))
    strengths = logits[rows, columns]
    worst = np.argsort(-strengths)[:_MOST_A_PICTURE]
    places = (np.stack([columns, rows], axis=1)[worst] + 0.5) * source.label.shape[::-1] / size
    return places.repeat(np.clip(strengths[worst] + 1, 1, 4).astype(int), axis=0).tolist()
