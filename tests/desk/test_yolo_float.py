import json

import cv2
import numpy as np
import pytest
import torch

from edgeclean.cli import training
from edgeclean.inference.graph import check_for_tensorrt_82
from edgeclean.train.networks.yolo_float import AttentionFusion, YoloFloat
from edgeclean.train.water.boxes import read_boxed
from edgeclean.train.water.loss import detection_loss, overlaps, region_targets


def test_size_x_is_the_papers_size_when_a_million_is_two_to_the_twentieth():
    with torch.device("meta"):
        counts = [
            sum(p.numel() for p in YoloFloat("x", modules, 1).parameters()) / 2**20 for modules in ("none", "both")
        ]
    assert counts == pytest.approx([83.2, 91.8], abs=0.15)


def test_attention_follows_the_papers_equations():
    torch.manual_seed(0)
    module, p3, p5 = AttentionFusion(6, 10), 5 * torch.randn(1, 6, 8, 12), torch.randn(1, 10, 2, 3)

    def flattened(conv, features):
        weight, bias = conv.weight.detach().numpy()[:, :, 0, 0], conv.bias.detach().numpy()
        return np.array([weight @ cell + bias for row in features[0].numpy().transpose(1, 2, 0) for cell in row])

    q, k, v = flattened(module.query, p3), flattened(module.key, p5), flattened(module.value, p5)
    scores = np.exp(q @ k.T)
    wanted = (scores / scores.sum(axis=1, keepdims=True) @ v).reshape(8, 12, 6).transpose(2, 0, 1)
    assert np.allclose(module.attend(p3, p5)[0].detach().numpy(), wanted, atol=1e-5)


def test_region_targets_mark_the_centre_and_ignore_the_rest_of_the_object():
    centres, counted = region_targets(torch.tensor([[[10.0, 40, 90, 60, 0, 1], [0, 0, 1, 1, -1, 0]]]), 4)
    assert centres[0].nonzero().tolist() == [[1, 1]] and (~counted[0]).nonzero().tolist() == [[1, 0], [1, 2]]


def test_giou_and_that_loose_boxes_teach_no_edges():
    iou, giou = overlaps(torch.tensor([0.0, 0, 2, 2]), torch.tensor([1.0, 1, 3, 3]))
    assert (iou, giou) == pytest.approx((1 / 7, 1 / 7 - 2 / 9), abs=1e-5)
    for tight in (0, 1):
        found = torch.tensor([15.0, 15, 30, 28, 0]).repeat(1, 84, 1).requires_grad_()
        detection_loss(found, None, torch.tensor([[[10.0, 10, 34, 30, 0, tight]]]), 64)[0].backward()
        assert found.grad[..., :4].any() == tight and found.grad[..., 4].all()


@pytest.mark.parametrize("modules", ["both", "none", "lrem", "afm", "upsample"])
def test_each_variant_trains_all_its_weights(modules):
    network = YoloFloat("n", modules, 2)
    found, region = network(torch.randn(2, 3, 64, 64))
    detection_loss(found, region, torch.tensor([[[10.0, 10, 34, 30, 1, 1]]] * 2), 64)[0].backward()
    assert all(p.grad is not None for p in network.parameters()) and (region is None) == (modules in ("none", "afm"))


@pytest.fixture
def boxed(tmp_path):
    picture = np.full((200, 400, 3), (110, 120, 90), np.uint8)
    picture[100:120, 100:160] = (40, 40, 230)
    box = "<bndbox><xmin>100</xmin><ymin>100</ymin><xmax>160</xmax><ymax>120</ymax></bndbox>"
    coco = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 3, "name": "bottle"}]}
    coco["annotations"] = [{"image_id": 1, "category_id": 3, "bbox": [100, 100, 60, 20]}]
    for name, text in {
        "voc/Annotations/a.xml": f"<annotation><object><name>bottle</name>{box}</object></annotation>",
        "yolo/labels/a.txt": "\n0 0.325 0.55 0.15 0.1\n",
        "yolo/classes.txt": "bottle\n",
        "yolo/coco.json": json.dumps(coco),
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for folder in ("voc/JPEGImages", "yolo/images"):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / "a.png"), picture)
    return tmp_path


def test_coco_voc_and_yolo_labels_read_alike(boxed):
    for source in ("voc", "yolo", "yolo/coco.json"):
        (photo,) = read_boxed(boxed / source)
        assert photo.names == ["bottle"] and photo.boxes[0] == pytest.approx([100, 100, 160, 120])


def test_the_same_commands_train_export_and_score_a_detector(boxed):
    training.train(boxed / "voc", boxed / "paper", "water-paper", "float-n", steps=2, batch=2, crop=64)
    training.train(boxed / "voc", boxed / "run", "water-finetune", steps=25, batch=2, crop=224)
    training.evaluate(boxed / "yolo", str(boxed / "run"), boxed)
    check_for_tensorrt_82(boxed / "evaluated.onnx")
    figures = json.loads((boxed / "figures.json").read_text())
    assert figures["classes"]["bottle"]["ap50"] == figures["ap50"] > 0.4 and figures["ap_large"] is None
