"""The detectors with a lab's own last layer, which is added to the one that they ship with."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from headcam.boxes import Floats
from headcam.scene.priors import Priors
from headcam.vision.networks import WEIGHTS_FOLDER, Networks, Runner, load_networks, runner

# The nodes whose inputs are each detector's features: of a cell, and then of its block of four.
# The careful one's last are DINOv2's own tokens, which know what the shipped head was never taught.
TAPS = {
    "careful": ("/output/Conv", "/split/Conv", "/Concat_6_output_0_QuantizeLinear"),
    "quick": ("/output/output.1/Conv", "/mix/mix.0/mix.0.0/Conv", "/middle/middle.0/Conv"),
}
FEATURES = {"careful": 64 + 128 + 768, "quick": 32 + 64 + 96}


@dataclass(frozen=True, eq=False)
class NeuralModel:
    priors: Priors
    layers: dict[str, Floats]  # for each detector, (features and a constant, output channels)
    weights_sha256: dict[str, str]  # of the detectors whose features those are

    def networks(self, device: str = "cpu") -> Networks:
        own = {n: partial(_adapted, tapped(n, device), layer) for n, layer in self.layers.items()}
        return replace(load_networks(device=device), **own)


class Insides(NamedTuple):
    """What a detector made of a picture, each as (channels, rows, columns)."""

    output: np.ndarray
    of_cells: np.ndarray
    of_blocks: np.ndarray

    def with_layer(self, layer: Floats) -> np.ndarray:
        weights = np.split(layer.astype(np.float32), [len(self.of_cells), -1])
        # Not a matrix product, whose threads would make the result depend on the cores.
        fine, coarse = (
            np.einsum("fo,frc->orc", own, features.astype(np.float32, copy=False))
            for own, features in zip(weights, (self.of_cells, self.of_blocks), strict=False)
        )
        return self.output + fine + coarse.repeat(2, 1).repeat(2, 2) + weights[2].T[..., None]

    def halved(self) -> "Insides":
        """Features in half the memory."""
        return Insides(self.output, *(each.astype(np.float16) for each in self[1:]))


def insides(detector: Runner, rgb: np.ndarray, *chosen: np.ndarray) -> Insides:
    """The careful detector also takes the patches to read."""
    output, of_cells, of_blocks, more = detector(rgb, *chosen)
    if chosen:
        more = _on_grid(more, chosen[0], *of_blocks.shape[1:])
    return Insides(output, of_cells, np.vstack([of_blocks, more]))


@cache
def tapped(name: str, device: str = "cpu") -> Runner:
    import onnx

    model = onnx.load(WEIGHTS_FOLDER / f"{name}.onnx")
    inputs = {node.name: node.input for node in model.graph.node}
    model.graph.output.extend(onnx.ValueInfoProto(name=inputs[node][0]) for node in TAPS[name])
    return runner(model.SerializeToString(), device)


def _on_grid(tokens: np.ndarray, chosen: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """A patch that was not read gets the mean of its neighbours that were."""
    grid, is_read = (
        np.zeros((rows * columns, tokens.shape[1]), np.float32),
        np.zeros(rows * columns),
    )
    grid[chosen], is_read[chosen] = tokens, 1
    sums, counts = (_around(each.reshape(rows, columns, -1)) for each in (grid, is_read))
    unread = is_read == 0
    grid[unread] = sums[unread] / counts[unread].clip(1)
    return grid.T.reshape(-1, rows, columns)


def _around(grid: np.ndarray) -> np.ndarray:
    """Sums over three by three, with a row for each place."""
    padded = np.pad(grid, ((1, 1), (1, 1), (0, 0)))
    down = padded[:-2] + padded[1:-1] + padded[2:]
    return (down[:, :-2] + down[:, 1:-1] + down[:, 2:]).reshape(-1, grid.shape[2])


def _adapted(detector: Runner, layer: Floats, *inputs: np.ndarray) -> np.ndarray:
    return insides(detector, *inputs).with_layer(layer)
