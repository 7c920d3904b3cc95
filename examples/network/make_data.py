"""Writes the weights of stripes.relay, and an image of vertical stripes, into the folder given."""

import json
import struct
import sys
from pathlib import Path

Tensors = dict[str, tuple[list[int], list[float]]]


def save(path: Path, tensors: Tensors) -> None:
    """Writes float32 tensors in the safetensors format."""
    header, data = {}, b""
    for name, (shape, values) in tensors.items():
        packed = struct.pack(f"<{len(values)}f", *values)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + len(packed)]}
        data += packed
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def main(folder: Path) -> None:
    # Each filter answers to a bright line through its centre, along one direction.
    directions = [(0, 1), (1, 0), (-1, 1), (1, 1)]
    offsets = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    filters = [2.0 if y * dx == x * dy else -1.0 for dy, dx in directions for y, x in offsets]
    votes = [1.0 if row == column else 0.0 for row in range(4) for column in range(4)]
    image = [1.0 if x % 4 == 1 else 0.0 for _ in range(32) for x in range(32)]

    folder.mkdir(parents=True, exist_ok=True)
    save(
        folder / "weights.safetensors",
        {
            "lines.weight": ([4, 1, 3, 3], filters),
            "lines.bias": ([4], [-0.5] * 4),
            "vote.weight": ([4, 4], votes),
        },
    )
    save(folder / "image.safetensors", {"image": ([1, 1, 32, 32], image)})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
