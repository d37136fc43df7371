"""Running a network: ONNX Runtime anywhere, TensorRT on an NVIDIA GPU."""
