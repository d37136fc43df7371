"""Networks that start from ImageNet weights: the teacher, and the stock network that ours is measured against."""

from __future__ import annotations

import timm
import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional as F

from edgeclean.train.networks.layers import Unit, enlarged


class Teacher(nn.Module):
    """A U-Net on ResNet-18. Too slow for the truck; the shipped network learns from its soft answers."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.encoder = timm.create_model("resnet18.a1_in1k", pretrained=pretrained, features_only=True)
        widths = [(512 + 256, 192), (192 + 128, 128), (128 + 64, 64), (64 + 64, 32)]
        self.decoder = nn.ModuleList(
            nn.Sequential(Unit(ins, outs), nn.ReLU(True), Unit(outs, outs), nn.ReLU(True)) for ins, outs in widths
        )
        self.head = nn.Conv2d(32, 4, 3, padding=1)
        self.head.bias = nn.Parameter(torch.full((4,), -4.0))

    def forward(self, image: Tensor) -> Tensor:
        *skips, x = self.encoder(image)
        for block, skip in zip(self.decoder, reversed(skips)):
            x = block(torch.cat([enlarged(x)[:, :, : skip.shape[2], : skip.shape[3]], skip], dim=1))
        return F.pixel_shuffle(self.head(x), 2)


class LiteRASPP(nn.Module):
    """torchvision's LR-ASPP MobileNetV3. timm publishes the same backbone, with its tensors in the same order."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.stock = torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=1)
        for layer in self.stock.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eps, layer.momentum = 1e-5, 0.1
        if pretrained:
            weights = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True).state_dict().values()
            self.stock.backbone.load_state_dict(dict(zip(self.stock.backbone.state_dict(), weights)))

    def forward(self, image: Tensor) -> Tensor:
        return self.stock(image)["out"]
