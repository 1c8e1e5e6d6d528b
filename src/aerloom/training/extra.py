"""The optional packages that training needs."""

from importlib.util import find_spec

from aerloom.errors import missing_extra

PACKAGES = ("torch", "onnx", "onnxscript", "safetensors", "huggingface_hub")


def require_extra(purpose: str) -> None:
    if not all(map(find_spec, PACKAGES)):
        raise missing_extra(purpose, "train")
