"""Single ONNX operators on shapes drawn at random, so that no schedule has been tuned on them."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from cases import Array, Case

T = TypeVar("T")
#: Shorter calls would time the callers, and longer ones only memory.
ELEMENTS = (30_000, 1_000_000)
PRODUCTS = (3_000_000, 300_000_000)
CHANNELS = (1, 3, 4, 8, 12, 16, 21, 24, 32, 40, 48, 64, 72, 80, 96, 128, 160, 192, 256, 320, 384, 512, 768)


class Draw:
    """Each public method draws one case of a family."""

    def __init__(self, seed: int) -> None:
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)

    def _pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def _size(self, low: int, high: int) -> int:
        return round(math.exp(self.random.uniform(math.log(low), math.log(high))))

    def _floats(self, *shape: int) -> Array:
        return self.numbers.standard_normal(shape, "float32")

    def _until(self, draw: Callable[[], list[int]], weight: int, bounds: tuple[int, int]) -> list[int]:
        """Draws until the product of the extents and `weight` is within the bounds, or gives up."""
        for _ in range(1000):
            shape = draw()
            if bounds[0] <= math.prod(shape) * weight <= bounds[1] and math.prod(shape) <= ELEMENTS[1]:
                return shape
        raise LookupError

    def _tensor(self, rank: int = 0) -> Array:
        rank = rank or self._pick(2, 3, 3, 4)
        return self._floats(*self._until(lambda: [self._size(2, 1500) for _ in range(rank)], 1, ELEMENTS))

    def _image(
        self, rank: int, channels: int = 0, weight: int = 1, bounds: tuple[int, int] = ELEMENTS
    ) -> Array:
        front = [self._pick(1, 1, 1, 2, 5), channels or self._pick(*CHANNELS)]
        low, high = {1: (30, 30000), 2: (7, 640), 3: (6, 64)}[rank]

        def draw() -> list[int]:
            side = self._size(low, high)
            return front + [self._size(max(low, side // 2), side) for _ in range(rank)]

        return self._floats(*self._until(draw, weight, bounds))

    def _case(
        self,
        operator: str,
        inputs: list[Array],
        *constants: Array | None,
        may_open: Sequence[int] = (),
        outputs: int = 1,
        **attributes: Any,
    ) -> Case:
        """Half of the cases leave open the extents of their first input that `may_open` names."""
        open_axes = list(may_open) if self._pick(False, True) else []
        words = [f"{key}={value}" for key, value in attributes.items()]
        words += [str(c.tolist() if c.size <= 8 else c.shape) for c in constants if c is not None]
        words += [str(array.shape) for array in inputs[1:]]
        name = " ".join([operator, *(word.replace(" ", "") for word in words)])
        return Case(name, operator, inputs, list(constants), attributes, outputs, open_axes)

    def _convolution(self, operator: str, groups_of: Callable[[int], int], bounds: tuple[int, int]) -> Case:
        rank, channels = self._pick(1, 2, 2, 2, 2, 3), self._pick(*CHANNELS)
        groups, transposed = groups_of(channels), operator == "ConvTranspose"
        filters = self._pick(*CHANNELS) if groups == 1 else channels
        size = self._pick(2, 3, 4) if transposed else self._pick(1, 3, 3, 3, 5, 7)
        stride = 2 if transposed else self._pick(1, 1, 1, 2)
        dilation = self._pick(1, 1, 1, 1, 2, 6) if stride == 1 else 1
        sides = (channels, filters // groups) if transposed else (filters, channels // groups)
        work = max(1, filters // groups * size**rank // (1 if transposed else stride**rank))
        x = self._image(rank, channels, work, bounds)
        weight = self._floats(*sides, *[size] * rank) / math.sqrt(channels // groups * size**rank)
        return self._case(
            operator,
            [x],
            weight,
            self._floats(filters),
            may_open=[0, *range(2, x.ndim)],
            group=groups,
            strides=[stride] * rank,
            dilations=[dilation] * rank,
            pads=[(size - 1) * dilation // 2] * 2 * rank,
        )

    def convolution(self) -> Case:
        return self._convolution("Conv", lambda _: 1, PRODUCTS)

    def grouped(self) -> Case:
        return self._convolution(
            "Conv", lambda c: math.gcd(c, self._pick(c, c, c, 2, 8, 32)), (300_000, 30_000_000)
        )

    def transposed(self) -> Case:
        return self._convolution("ConvTranspose", lambda _: 1, PRODUCTS)

    def product(self) -> Case:
        rows, depth, columns = self._size(1, 4000), self._size(8, 3000), self._size(2, 3000)
        batch = [] if self._pick(True, True, False) else [self._size(1, 48)]
        if not PRODUCTS[0] / 4 <= math.prod(batch) * rows * depth * columns <= PRODUCTS[1]:
            raise LookupError
        left, right = self._floats(*batch, rows, depth), self._floats(*batch, depth, columns)
        if batch:
            return self._case("MatMul", [left, right], may_open=[1])
        return self._case("MatMul", [left], right, may_open=[0])

    def recurrent(self) -> Case:
        operator, gates = self._pick(("GRU", 3), ("LSTM", 4))
        features, hidden = self._size(8, 256), self._size(8, 256)
        x = self._floats(self._size(20, 400), self._pick(1, 1, 4), features)
        weights = [self._floats(1, gates * hidden, size) / math.sqrt(size) for size in (features, hidden)]
        return self._case(operator, [x], *weights, may_open=[0], hidden_size=hidden)

    def pool(self) -> Case:
        rank, size = self._pick(1, 2, 2, 2, 3), self._pick(2, 2, 3, 3, 5)
        x = self._image(rank)
        operator = self._pick("MaxPool", "MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
        window: dict[str, Any] = {
            "kernel_shape": [size] * rank,
            "strides": [self._pick(1, 2, 2, size)] * rank,
            "pads": [(size - 1) // 2] * 2 * rank,
        }
        return self._case(
            operator, [x], may_open=[0, *range(2, x.ndim)], **({} if "Global" in operator else window)
        )

    def resize(self) -> Case:
        scale = self._pick(2, 2, 2, 4, 1.5, 0.5)
        x = self._image(2, weight=math.ceil(scale**2))
        mode, transformation = self._pick(
            ("nearest", "asymmetric"),
            ("nearest", "half_pixel"),
            ("linear", "half_pixel"),
            ("linear", "align_corners"),
        )
        if any(side * scale % 1 for side in x.shape[2:]):
            raise LookupError
        scales = np.array([1, 1, scale, scale], "float32")
        rounding = "floor" if transformation == "asymmetric" else "round_prefer_floor"
        return self._case(
            "Resize",
            [x],
            None,
            scales,
            may_open=[0, 2, 3],
            mode=mode,
            coordinate_transformation_mode=transformation,
            nearest_mode=rounding,
        )

    def reduction(self) -> Case:
        x = self._tensor()
        axis = self.random.randrange(x.ndim)
        operator = self._pick("ReduceSum", "ReduceMean", "ReduceMax", "ArgMax", "Softmax", "LogSoftmax")
        may_open = [0, self.random.randrange(x.ndim)]
        if operator.startswith("Reduce"):
            return self._case(operator, [x], np.array([axis]), may_open=may_open)
        return self._case(operator, [x], may_open=may_open, axis=axis)

    def normalization(self) -> Case:
        if self._pick(True, False):
            x = self._tensor()
            return self._case(
                "LayerNormalization", [x], *self._floats(2, x.shape[-1]), may_open=range(x.ndim - 1)
            )
        x = self._image(self._pick(1, 2))
        return self._case(
            "InstanceNormalization", [x], *self._floats(2, x.shape[1]), may_open=[0, *range(2, x.ndim)]
        )

    def elementwise(self) -> Case:
        x = self._tensor()
        if self._pick(True, False, False):
            operator = self._pick("Sigmoid", "Tanh", "Erf", "Exp", "HardSwish", "LeakyRelu")
            return self._case(operator, [x], may_open=range(x.ndim))
        other = self._floats(*(self._pick(1, extent) for extent in x.shape))
        may_open = [axis for axis, extent in enumerate(other.shape) if extent == 1]
        return self._case(self._pick("Add", "Mul", "Div"), [x, other], may_open=may_open)

    def movement(self) -> Case:
        x = self._tensor()
        axis, may_open = self.random.randrange(x.ndim), [0, self.random.randrange(x.ndim)]
        operator = self._pick("Transpose", "Transpose", "Concat", "Slice", "Pad", "Gather")
        if operator == "Transpose":
            return self._case(
                operator, [x], may_open=may_open, perm=self.random.sample(range(x.ndim), x.ndim)
            )
        if operator == "Concat":
            other = x.take(range(self._size(1, x.shape[axis])), axis)
            return self._case(operator, [x, other], may_open=[axis], axis=axis)
        if operator == "Slice":
            bounds = (1, 2**31, axis, self._pick(1, 1, 2, 3))
            return self._case(operator, [x], *(np.array([bound]) for bound in bounds), may_open=may_open)
        if operator == "Gather":
            indices = self.numbers.integers(0, x.shape[axis], self._size(1, x.shape[axis]))
            return self._case(operator, [x, indices], may_open=may_open, axis=axis)
        x, width = self._image(self._pick(1, 2, 2)), self._pick(1, 2, 3)
        pads = np.array([0, 0, *[width] * (x.ndim - 2)] * 2)
        return self._case(
            operator,
            [x],
            pads,
            may_open=[0, *range(2, x.ndim)],
            mode=self._pick("constant", "reflect", "edge", "wrap"),
        )


FAMILIES = [
    Draw.convolution,
    Draw.convolution,
    Draw.grouped,
    Draw.transposed,
    Draw.product,
    Draw.recurrent,
    Draw.pool,
    Draw.resize,
    Draw.reduction,
    Draw.reduction,
    Draw.normalization,
    Draw.elementwise,
    Draw.movement,
    Draw.movement,
]


def drawn_case(seed: int) -> Case:
    """The families take turns. A draw whose size is out of bounds is repeated."""
    draw = Draw(seed)
    while True:
        try:
            return FAMILIES[seed % len(FAMILIES)](draw)
        except LookupError:
            continue
