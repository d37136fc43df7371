"""Time models against each other in one run: python benchmarks/networks.py OURS.onnx RIVAL.onnx..."""

import sys
from pathlib import Path

import numpy as np

from edgeclean.inference.cpu import OnnxRuntimeBackend
from edgeclean.inference.verify import verify

backends = [OnnxRuntimeBackend(Path(path)) for path in sys.argv[1:]]
runs = [int(np.clip(500 / verify(backend, 1).median_ms, 1, 30)) for backend in backends]
times_ms = np.median([[verify(*pair).median_ms for pair in zip(backends, runs)] for _ in range(5)], axis=0)
for backend, time_ms in zip(backends, times_ms):
    print(f"{backend.info.network}: {time_ms:.1f} ms, {time_ms / times_ms[0]:.1f} times the first")
