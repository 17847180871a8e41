"""The careful network: DINOv2-small, fine-tuned under a small convolutional head."""

from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from headcam.training.layers import output_layer, standardised
from headcam.vision.patches import PATCH_PX

BASE_MODEL = "facebook/dinov2-small"
BASE_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WIDTH, ATTENTION_HEADS = 384, 6
# Of DINOv2's twelve blocks, the last two add nothing to a linear probe for hands.
BLOCKS, FROZEN_BLOCKS, MIDDLE_BLOCK = 10, 3, 7
POSITION_GRID = 24
HEAD_WIDTH, FINE_WIDTH = 128, 64


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(WIDTH)), nn.Parameter(torch.ones(WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        shape = (tokens.shape[0], -1, 3, ATTENTION_HEADS, WIDTH // ATTENTION_HEADS)
        query, key, value = self.qkv(self.norm1(tokens)).reshape(shape).permute(2, 0, 3, 1, 4)
        # Written out, this is quicker on a CPU than PyTorch's fused attention.
        affinity = (query * (WIDTH // ATTENTION_HEADS) ** -0.5) @ key.transpose(2, 3)
        attended = affinity.softmax(dim=3) @ value
        tokens = tokens + self.scale1 * self.mix(attended.transpose(1, 2).flatten(2))
        return tokens + self.scale2 * self.narrow(functional.gelu(self.widen(self.norm2(tokens))))


class Careful(nn.Module):
    """Takes pictures whose sides are multiples of 14, and answers for each 7x7 cell.

    The transformer reads only the `chosen` patches. The head fills in the rest from their
    neighbours and their pixels.
    """

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH_PX, PATCH_PX).requires_grad_(False)
        self.positions = nn.Buffer(torch.zeros(1, WIDTH, POSITION_GRID, POSITION_GRID))
        self.class_token = nn.Buffer(torch.zeros(1, 1, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.blocks[:FROZEN_BLOCKS].requires_grad_(False)
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.reduce = nn.Linear(2 * WIDTH, HEAD_WIDTH)
        self.place = nn.Parameter(torch.zeros(1, HEAD_WIDTH, 4, 4))
        self.unread = nn.Parameter(torch.zeros(1, HEAD_WIDTH, 1, 1))
        self.context = nn.ModuleList(
            nn.Conv2d(HEAD_WIDTH, HEAD_WIDTH, 3, padding=1) for _ in range(2)
        )
        self.split = nn.Conv2d(HEAD_WIDTH, 4 * FINE_WIDTH, 1)
        self.detail = nn.Conv2d(3, FINE_WIDTH, PATCH_PX // 2, PATCH_PX // 2)
        self.fine = nn.Conv2d(FINE_WIDTH, FINE_WIDTH, 3, padding=1)
        self.output = output_layer(FINE_WIDTH)

    def forward(self, rgb: Tensor, chosen: Tensor) -> Tensor:
        return self.features_and_output(rgb, chosen)[1]

    def features_and_output(self, rgb: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
        pixels = standardised(rgb)
        patches = self.patches(pixels).float()
        grid = patches.shape[2:]
        patches = patches + functional.interpolate(self.positions, grid, mode="bilinear")
        tokens = patches.flatten(2).transpose(1, 2)
        tokens = tokens.gather(1, chosen[..., None].expand(-1, -1, WIDTH))
        tokens = torch.cat([self.class_token.expand(rgb.shape[0], -1, -1), tokens], 1)
        taps: list[Tensor] = []
        for depth, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if depth in (MIDDLE_BLOCK, BLOCKS):
                taps.append(self.norms[len(taps)](tokens[:, 1:]))
        features = self._on_grid(self.reduce(torch.cat(taps, dim=2)), chosen, grid)
        features = features + functional.interpolate(self.place, grid, mode="bilinear")
        for layer in self.context:
            features = features + layer(features.relu())
        fine = functional.pixel_shuffle(self.split(features.relu()), 2) + 0.3 * self.detail(pixels)
        return features, self.output(fine + self.fine(fine.relu()).relu())

    def _on_grid(self, tokens: Tensor, chosen: Tensor, grid: torch.Size) -> Tensor:
        marked = torch.cat([tokens, torch.ones_like(tokens[..., :1])], dim=2)
        cells = marked.new_zeros(marked.shape[0], grid[0] * grid[1], HEAD_WIDTH + 1)
        cells = cells.scatter(1, chosen[..., None].expand_as(marked), marked)
        cells = cells.reshape(-1, *grid, HEAD_WIDTH + 1).permute(0, 3, 1, 2)
        around = functional.avg_pool2d(cells, 3, 1, 1)
        guess = around[:, :-1] / (around[:, -1:] + 1e-3) + self.unread
        return cells[:, :-1] + (1 - cells[:, -1:]) * guess

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Earlier blocks learn more slowly, to keep what carries over to other footage."""
        head = [
            parameter
            for name, parameter in self.named_parameters()
            if parameter.requires_grad and not name.startswith("blocks")
        ]
        return [{"params": head, "lr": 1e-3}] + [
            {"params": list(self.blocks[i].parameters()), "lr": 7e-5 * 0.85 ** (BLOCKS - 1 - i)}
            for i in range(FROZEN_BLOCKS, BLOCKS)
        ]


def pretrained_careful() -> Careful:
    base = load_file(hf_hub_download(BASE_MODEL, "model.safetensors", revision=BASE_REVISION))
    positions = base["embeddings.position_embeddings"]
    side = round((positions.shape[1] - 1) ** 0.5)
    grid = positions[:, 1:].transpose(1, 2).reshape(1, WIDTH, side, side)
    state = {
        "class_token": base["embeddings.cls_token"] + positions[:, :1],
        "positions": functional.interpolate(grid, POSITION_GRID, mode="bicubic"),
    }
    renamed = {
        "norm1": "norm1",
        "norm2": "norm2",
        "mix": "attention.output.dense",
        "widen": "mlp.fc1",
        "narrow": "mlp.fc2",
    }
    for kind in ("weight", "bias"):
        state[f"patches.{kind}"] = base[f"embeddings.patch_embeddings.projection.{kind}"]
        for i in range(BLOCKS):
            theirs = f"encoder.layer.{i}"
            for our_name, their_name in renamed.items():
                state[f"blocks.{i}.{our_name}.{kind}"] = base[f"{theirs}.{their_name}.{kind}"]
            state[f"blocks.{i}.qkv.{kind}"] = torch.cat(
                [
                    base[f"{theirs}.attention.attention.{x}.{kind}"]
                    for x in ("query", "key", "value")
                ]
            )
            for k in (1, 2):
                state[f"blocks.{i}.scale{k}"] = base[f"{theirs}.layer_scale{k}.lambda1"]
    network = Careful()
    network.load_state_dict(network.state_dict() | state)
    return network
