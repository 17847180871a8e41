"""The detectors with a lab's own last layer, which is added to the one that they ship with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from headcam.boxes import Floats
from headcam.scene.priors import Priors
from headcam.vision.networks import WEIGHTS_FOLDER, Networks, load_networks, runner

# The layers whose inputs are each detector's features, finest first, and their number in all.
TAPS = {"careful": ("/output/Conv", "/split/Conv"), "quick": ("/output/output.1/Conv",)}
FEATURES = {"careful": 64 + 128, "quick": 32}

# From a detector's inputs to its output and its features, both as (channels, rows, columns).
Tapped = Callable[..., tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class NeuralModel:
    priors: Priors
    layers: dict[str, Floats]  # for each detector, (features and a constant, output channels)
    weights_sha256: dict[str, str]  # of the detectors whose features those are

    def networks(self) -> Networks:
        own = {name: partial(_run, tapped(name), layer) for name, layer in self.layers.items()}
        return replace(load_networks(), **own)


@cache
def tapped(name: str) -> Tapped:
    import onnx

    model = onnx.load(WEIGHTS_FOLDER / f"{name}.onnx")
    inputs = {node.name: node.input[0] for node in model.graph.node if node.op_type == "Conv"}
    model.graph.output.extend(onnx.ValueInfoProto(name=inputs[layer]) for layer in TAPS[name])
    run = runner(model.SerializeToString())

    def with_features(*inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        output, fine, *coarse = run(*inputs)
        return output, np.vstack([fine, *(each.repeat(2, 1).repeat(2, 2) for each in coarse)])

    return with_features


def with_layer(output: np.ndarray, features: np.ndarray, layer: Floats) -> np.ndarray:
    # Not a matrix product, whose threads would make the result depend on the cores.
    change = np.einsum("fo,frc->orc", layer[:-1].astype(np.float32), features.astype(np.float32))
    return np.asarray(output + change + layer[-1, :, None, None].astype(np.float32))


def _run(network: Tapped, layer: Floats, *inputs: np.ndarray) -> np.ndarray:
    return with_layer(*network(*inputs), layer)
