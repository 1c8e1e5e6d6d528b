"""Runs ONNX networks. The shipped ones lie here, each with its card."""
