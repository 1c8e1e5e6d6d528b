"""The optional packages that training needs."""

from importlib.util import find_spec

from aerloom.errors import InputError

PACKAGES = ("torch", "onnx", "onnxscript", "safetensors", "huggingface_hub")


def require_extra(purpose: str) -> None:
    if not all(map(find_spec, PACKAGES)):
        raise InputError(f'{purpose} needs the extra train: pip install ".[train]".')
