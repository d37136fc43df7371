"""Choosing a back end."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from edgeclean.errors import InputError
from edgeclean.inference.jetson import is_jetson
from edgeclean.inference.model import Backend, model_path
from edgeclean.places import engines_folder
from edgeclean.profile import Network


def open_backend(settings: Network, kind: str | None = None) -> Backend:
    """`auto` means TensorRT on a Jetson, always, and elsewhere if an engine has been built."""
    model, folder = model_path(settings.model), settings.engines or engines_folder()
    backend = _open(settings.backend, model, folder)
    if kind and backend.info.kind != kind:
        backend.close()
        raise InputError(f"{model} is a {backend.info.kind}, and this needs a {kind}. Give another --model.")
    return backend


def _open(choice: str, model: Path, folder: Path) -> Backend:
    built = (folder / f"{model.stem}.json").exists()
    if choice == "tensorrt" or (choice == "auto" and (is_jetson() or (built and find_spec("tensorrt")))):
        from edgeclean.inference.trt_runtime import TensorRTBackend

        return TensorRTBackend.load(model, folder)
    from edgeclean.inference.cpu import OnnxRuntimeBackend

    return OnnxRuntimeBackend(model)
