"""The one exporter to ONNX, and the way back."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from aerloom.errors import AerloomError, InputError
from aerloom.networks.running import CARD_KEY, FORMAT, Model, Network
from aerloom.training.layers import Exportable

OPSET = 18
TOLERANCE = 1e-3  # of an output's largest value


def exported(network: Exportable, card: dict[str, Any]) -> tuple[bytes, float]:
    """Return the file's content, and how far its results are from torch's."""
    examples = network.eval().examples()
    inputs = tuple(example for example, _ in examples.values())
    shapes = torch.export.ShapesCollection()
    for example, axes in examples.values():
        shapes[example] = dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            inputs,
            input_names=list(examples),
            output_names=network.outputs,
            dynamic_shapes=shapes.dynamic_shapes(network, inputs),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes the source files of each step, with the user's paths.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    onnx.helper.set_model_props(model, {CARD_KEY: json.dumps({"format": FORMAT} | card)} | network.notes())
    content = model.SerializeToString()
    if (difference := _difference(network, content)) > TOLERANCE:
        raise AerloomError(f"The exported network differs from the trained one by {difference:.1%}.")
    return content, difference


def _difference(network: Exportable, content: bytes) -> float:
    """At another size than the example's, which shows that the axes are free."""
    inputs = {}
    for name, (example, axes) in network.examples().items():
        shape = [size + axes.get(axis, 0) for axis, size in enumerate(example.shape)]
        inputs[name] = torch.randn(shape) if example.is_floating_point() else torch.randint(len(example), shape)
    with torch.no_grad():
        expected = [output.numpy() for output in network(*inputs.values())]
    found = Network(Path("the export"), content).run(None, {name: value.numpy() for name, value in inputs.items()})
    return max(float(np.abs(a - b).max() / (np.abs(a).max() + 1e-9)) for a, b in zip(expected, found, strict=True))


def restore(network: Exportable, model: Model) -> None:
    """Give a network its exported weights. The exporter keeps their names only in one of plain convolutions."""
    stored = {entry.name: entry for entry in onnx.load_from_string(model.network.content).graph.initializer}
    try:
        network.load_state_dict(
            {name: torch.tensor(onnx.numpy_helper.to_array(stored[name])) for name in network.state_dict()}
        )
    except (KeyError, RuntimeError) as error:
        raise InputError(f"{model.network.path} does not hold the weights of this network.") from error
