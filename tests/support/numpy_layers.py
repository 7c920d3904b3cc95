"""Layers of networks in plain NumPy, as references."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


@dataclass
class Window:
    """A square window over the last two axes of an NCHW tensor."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    # Top, left, bottom and right.
    padding: tuple = (0, 0, 0, 0)

    @property
    def attributes(self):
        return f"strides={[self.stride] * 2}, dilation={[self.dilation] * 2}, padding={list(self.padding)}"

    def over(self, x, fill=0):
        """Every placing of the window; its own two axes come last."""
        top, left, bottom, right = self.padding
        padded = np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)], constant_values=fill)
        reach = (self.size - 1) * self.dilation + 1
        placings = sliding_window_view(padded, (reach, reach), axis=(2, 3))
        return placings[:, :, :: self.stride, :: self.stride, :: self.dilation, :: self.dilation]

    def convolve(self, x, kernel, groups=1):
        pairs = zip(np.split(self.over(x), groups, 1), np.split(kernel, groups), strict=True)
        return np.concatenate([np.einsum("nchwij,ocij->nohw", a, b, optimize=True) for a, b in pairs], 1)


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def layer_norm(x, scale, shift, axis=-1, epsilon=1e-5):
    rows = np.moveaxis(x, axis, -1)
    standard = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + epsilon)
    return np.moveaxis(standard * scale + shift, -1, axis)
