import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
import torch

from edgeclean.bench.paper import write_unet
from edgeclean.cli import training
from edgeclean.errors import InputError
from edgeclean.inference.graph import check_for_tensorrt_82, read_graph
from edgeclean.train import loop
from edgeclean.train.datasets import CLEAN, LITTER, SPECKLED, UNKNOWN, Labelled, read_labelled
from edgeclean.train.losses import by_the_piece, weighted_cross_entropy
from edgeclean.train.mining import false_alarms
from edgeclean.train.networks.compact import Compact
from edgeclean.train.networks.layers import fold
from edgeclean.train.networks.store import read_checkpoint
from edgeclean.train.networks.unet import MiniUNet
from edgeclean.train.pool import Pool
from edgeclean.train.recipe import from_preset
from edgeclean.train.tasks import task_for
from tests.helpers import edgeclean


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """The same labels as masks, as red and blue pictures, and as COCO JSON."""
    root, rng, images, notes = tmp_path_factory.mktemp("labelled"), np.random.default_rng(0), [], []
    for number in range(4):
        picture, mask = rng.normal(110, 3, (128, 160, 3)).astype(np.uint8), np.zeros((128, 160), np.uint8)
        x, y = rng.integers(20, 100, 2).tolist()
        picture[y : y + 11, x : x + 21], mask[y : y + 11, x : x + 21] = (200, 60, 30), 1
        colours = np.where(mask[..., None], (0, 0, 255), (255, 0, 0)).astype(np.uint8)
        for path, content in {"m/images": picture, "m/masks": mask, "p/Images": picture, "p/Labels": colours}.items():
            (root / path).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(root / path / f"{number}.png"), content)
        images.append({"id": number, "file_name": f"{number}.png"})
        notes.append(
            {"image_id": number, "category_id": 1, "segmentation": [[x, y, x + 20, y, x + 20, y + 10, x, y + 10]]}
        )
    (root / "m/coco.json").write_text(json.dumps({"images": images, "annotations": notes, "categories": [{"id": 1}]}))
    return root


def test_three_kinds_of_labels_read_alike(labelled):
    first, *others = ([photo.label for photo in read_labelled(labelled / name)] for name in ("m", "p", "m/coco.json"))
    assert np.sum(first) == 4 * 231 and all(np.array_equal(first, other) for other in others)


def test_the_mini_unet_has_the_papers_size_and_the_bench_times_the_same_layers(tmp_path):
    sizes = [tensor.numel() for tensor in MiniUNet(256).parameters()]
    assert sum(sizes) == 8_288_067
    write_unet(tmp_path / "unet.onnx", (64, 64))
    assert sorted(np.prod(tensor.dims) for tensor in onnx.load(tmp_path / "unet.onnx").graph.initializer[1:]) == sorted(
        sizes
    )


def test_the_papers_loss_is_weighted_cross_entropy():
    output, labels = torch.randn(2, 3, 8, 8), torch.randint(2, (2, 1, 8, 8))
    wanted = torch.nn.functional.cross_entropy(
        output, 2 - 2 * labels[:, 0], torch.tensor([13.0, 0, 1]), reduction="none"
    )
    assert torch.allclose(weighted_cross_entropy(output, labels, 13), wanted.mean((1, 2)))


def test_folding_changes_nothing_but_leaves_plain_convolutions():
    network, image = Compact(), torch.randn(2, 3, 64, 80)
    network(image)
    before = network.eval()(image)
    assert torch.allclose(fold(network)(image), before, atol=1e-4)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules())


def test_a_batch_laid_edge_to_edge_gives_each_scene_its_own_answer():
    network, image = fold(Compact()).train(), torch.randn(6, 3, 32, 64)
    network._logits = lambda sheet: sheet[:, 1:2]
    assert torch.equal(network(image), image[:, 1:2])


def test_a_stub_missed_or_one_false_pixel_costs_far_more_than_its_area():
    def cost(label, logit):
        labels, logits = torch.zeros(1, 1, 64, 64, dtype=torch.uint8), torch.full((1, 1, 64, 64), -12.0)
        labels[..., :20, :20], logits[..., :20, :20] = LITTER, 12
        labels[..., 40, 40], logits[..., 40, 40] = label, logit
        return by_the_piece(logits, labels).item()

    assert cost(LITTER, -3) > 0.3 and cost(CLEAN, 3) > 0.3
    assert max(cost(LITTER, 3), cost(CLEAN, -3), cost(SPECKLED, 3), cost(UNKNOWN, 3)) < 0.02


def test_mining_finds_what_is_marked_on_clean_ground_and_nothing_else():
    picture, label = np.zeros((256, 320, 3), np.uint8), np.zeros((256, 320), np.uint8)
    for x, kind in ((40, CLEAN), (120, LITTER), (200, UNKNOWN), (280, SPECKLED)):
        picture[100:102, x : x + 2], label[90:112, x - 10 : x + 12] = 255, kind
    found = false_alarms(lambda image: image[:, :1], Labelled("lane", picture, label, px_per_cm=2))
    assert found and all(place == [41, 101] for place in found)


def test_hard_scenes_come_round_more_often():
    torch.manual_seed(0)
    pool, seen, made = Pool(8, 4, 100), [], 0
    for step in range(100):
        (batch,) = pool.draw(torch.arange(made, made := made + pool.wanted(step)))
        pool.rate((batch % 2).float())
        seen += batch.tolist()
    assert set(seen) == set(range(made)) and np.mean(np.array(seen) % 2) > 0.7


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_a_run_that_is_stopped_and_resumed_ends_with_the_same_weights(labelled, tmp_path, monkeypatch, optimiser):
    monkeypatch.setattr(loop, "_SAVE_EVERY_S", 0)
    recipe = from_preset("finetune", network="compact", steps=6, batch=2, crop_px=64, reuse=1, optimiser=optimiser)
    task = task_for(labelled / "m", recipe)
    list(loop.train(task, recipe, tmp_path / "whole", 0))
    assert any(step == 3 for step, *_ in loop.train(task, recipe, tmp_path / "parts", 0))
    assert [step for step, *_ in loop.train(task, recipe, tmp_path / "parts", 1)] == [4, 5, 6]
    whole, parts = (read_checkpoint(tmp_path / name)["average"] for name in ("whole", "parts"))
    assert all(torch.equal(whole[name], parts[name]) for name in whole)
    with pytest.raises(InputError, match="another seed"):
        list(loop.train(task, recipe.model_copy(update={"seed": 1}), tmp_path / "parts", 0))


def test_fine_tuning_on_two_processes_gives_a_model_that_scores_and_suits_tensorrt(labelled, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "edgeclean"]
    options = ["--out", tmp_path / "run", "--steps", "12", "--batch", "4", "--crop", "96"]
    subprocess.run(
        [*torchrun, "train", labelled / "m", *options], check=True, env={"GLOO_SOCKET_IFNAME": "lo"}, timeout=200
    )
    training.export(tmp_path / "run", tmp_path / "mine.onnx", 0.6)
    check_for_tensorrt_82(tmp_path / "mine.onnx")
    assert read_graph(tmp_path / "mine.onnx")[1].threshold == 0.6 and (tmp_path / "run/loss.png").exists()
    training.evaluate(labelled / "p", str(tmp_path / "mine.onnx"), tmp_path)
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert figures["iou"] > 0.6 and figures["specificity"] > 0.99 and figures["recall_by_cm2"]["100 to 999"] == 1
    assert (tmp_path / "roc.png").exists() and (tmp_path / "worst.png").exists()


def test_the_papers_recipe_sweeps_w_dirt_and_its_model_runs_like_any_other(labelled, tmp_path, drive):
    training.sweep(labelled / "p", labelled / "m", tmp_path, [1, 13], "compact", 2, 64)
    assert (
        read_checkpoint(tmp_path / "w_dirt-13")["recipe"]["learning_rate"] == 1e-4 and (tmp_path / "sweep.png").exists()
    )
    training.train(labelled / "p", tmp_path / "unet", "paper", steps=1, batch=1, crop=64)
    training.export(tmp_path / "unet", tmp_path / "unet.onnx", size=(64, 64))
    check_for_tensorrt_82(tmp_path / "unet.onnx")
    profile = (drive / "edgeclean.toml").read_text().replace("calibration.json", f"{drive}/calibration.json")
    (tmp_path / "unet.toml").write_text(f'{profile}\n[network]\nmodel = "unet.onnx"\n')
    assert "m driven" in edgeclean("replay", drive, "--config", tmp_path / "unet.toml", "--out", tmp_path / "out")


def test_a_drive_becomes_a_dataset_that_training_reads(drive, tmp_path):
    edgeclean("dataset", drive, "--out", tmp_path, "--count", 8)
    photos = list(read_labelled(tmp_path / "annotations.json"))
    assert len(photos) == 8 and photos[0].label.shape == (704, 496) and any(photo.label.any() for photo in photos)
    assert "already holds labels" in edgeclean("dataset", drive, "--out", tmp_path, code=2)
