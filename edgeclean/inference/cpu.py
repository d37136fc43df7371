"""The back end for machines with no GPU."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
import onnxruntime

from edgeclean.errors import InputError
from edgeclean.inference.model import REMEDY, ModelInfo, finite

_MOST_THREADS = 4


class OnnxRuntimeBackend:
    name = "ONNX Runtime on the CPU"

    def __init__(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(len(os.sched_getaffinity(0)), _MOST_THREADS)
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or it burns a core between frames
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no base class
            raise InputError(f"{model} is missing, damaged or not an ONNX file ({error}). {REMEDY}") from None
        self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map, model)
        self._output = np.empty(self._session.get_outputs()[0].shape, np.float32)
        self._binding = self._session.io_binding()
        self._binding.bind_output("litter", "cpu", 0, np.float32, self._output.shape, self._output.ctypes.data)

    def infer(self, tensor: np.ndarray) -> np.ndarray:
        self._binding.bind_cpu_input("image", tensor)
        self._session.run_with_iobinding(self._binding)
        return finite(self._output)

    def close(self) -> None:
        del self._binding, self._session
