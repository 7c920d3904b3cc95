"""The benchmark's networks. Each adds its layers to a graph, and gives the name of its result."""

from collections.abc import Callable, Sequence

from graph import Graph


def stem(g: Graph, x: str) -> str:
    return g.op("MaxPool", g.relu(g.conv(x, 3, 64, 7, 2)), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)


def resnet(g: Graph, x: str, depths: Sequence[int], bottleneck: bool) -> str:
    x, channels = stem(g, x), 64
    for stage, depth in enumerate(depths):
        width = 64 << stage
        out = 4 * width if bottleneck else width
        for block in range(depth):
            stride = 2 if stage and not block else 1
            if bottleneck:
                y = g.relu(g.conv(g.relu(g.conv(x, channels, width, 1)), width, width, 3, stride))
                y = g.conv(y, width, out, 1)
            else:
                y = g.conv(g.relu(g.conv(x, channels, width, 3, stride)), width, out, 3)
            shortcut = x if channels == out else g.conv(x, channels, out, 1, stride)
            x, channels = g.relu(g.op("Add", y, shortcut)), out
    return g.classify(x, channels)


def inverted_residuals(
    g: Graph, x: str, stages: Sequence[tuple[int, ...]], activate: Callable[[str], str], excite: bool
) -> str:
    x, channels = activate(g.conv(x, 3, 32, 3, 2)), 32
    for expansion, out, depth, first_stride, size in stages:
        for block in range(depth):
            stride, wide = 1 if block else first_stride, channels * expansion
            y = activate(g.conv(x, channels, wide, 1)) if expansion > 1 else x
            y = activate(g.conv(y, wide, wide, size, stride, groups=wide))
            if excite:
                squeezed = activate(g.conv(g.op("GlobalAveragePool", y), wide, channels // 4, 1))
                y = g.op("Mul", y, g.op("Sigmoid", g.conv(squeezed, channels // 4, wide, 1)))
            y = g.conv(y, wide, out, 1)
            x, channels = g.op("Add", x, y) if block else y, out
    return g.classify(activate(g.conv(x, channels, 1280, 1)), 1280)


def mobilenet_v2(g: Graph, x: str) -> str:
    stages = [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    return inverted_residuals(g, x, [(*stage, 3) for stage in stages], g.relu6, excite=False)


def efficientnet_b0(g: Graph, x: str) -> str:
    stages = [
        (1, 16, 1, 1, 3),
        (6, 24, 2, 2, 3),
        (6, 40, 2, 2, 5),
        (6, 80, 3, 2, 3),
        (6, 112, 3, 1, 5),
        (6, 192, 4, 2, 5),
        (6, 320, 1, 1, 3),
    ]
    return inverted_residuals(g, x, stages, g.silu, excite=True)


def squeezenet(g: Graph, x: str) -> str:
    x, channels = g.relu(g.conv(x, 3, 64, 3, 2)), 64
    for number, width in enumerate([16, 16, 32, 32, 48, 48, 64, 64]):
        if number in (0, 2, 4):
            x = g.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])
        y = g.relu(g.conv(x, channels, width, 1))
        x, channels = (
            g.op("Concat", *(g.relu(g.conv(y, width, 4 * width, size)) for size in (1, 3)), axis=1),
            8 * width,
        )
    return g.op("Flatten", g.op("GlobalAveragePool", g.relu(g.conv(x, channels, 1000, 1))))


def densenet121(g: Graph, x: str) -> str:
    def normalise(x: str, channels: int) -> str:
        ones = g.constant([1.0] * channels)
        return g.relu(
            g.op(
                "BatchNormalization",
                x,
                g.constant([0.9] * channels),
                g.weight(channels),
                g.weight(channels),
                ones,
            )
        )

    x, channels = stem(g, x), 64
    for stage, depth in enumerate([6, 12, 24, 16]):
        if stage:
            x = g.conv(normalise(x, channels), channels, channels // 2, 1)
            x, channels = g.op("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2]), channels // 2
        parts = [x]
        for _ in range(depth):
            parts.append(g.conv(g.relu(g.conv(normalise(x, channels), channels, 128, 1)), 128, 32, 3))
            x, channels = g.op("Concat", *parts, axis=1), channels + 32
    return g.classify(normalise(x, channels), channels)


def convnext_tiny(g: Graph, x: str) -> str:
    def norm_channels(x: str, channels: int) -> str:
        return g.transpose(g.layer_norm(g.transpose(x, 0, 2, 3, 1), channels), 0, 3, 1, 2)

    x = norm_channels(g.conv(x, 3, 96, 4, 4), 96)
    for stage, depth in enumerate([3, 3, 9, 3]):
        width = 96 << stage
        if stage:
            x = g.conv(norm_channels(x, width // 2), width // 2, width, 2, 2)
        for _ in range(depth):
            y = g.layer_norm(g.transpose(g.conv(x, width, width, 7, groups=width), 0, 2, 3, 1), width)
            y = g.op(
                "Mul", g.linear(g.gelu(g.linear(y, width, 4 * width)), 4 * width, width), g.weight(width)
            )
            x = g.op("Add", x, g.transpose(y, 0, 3, 1, 2))
    return g.classify(x, 768)


def encoder(g: Graph, x: str, width: int, heads: int, depth: int) -> str:
    for _ in range(depth):
        y = g.layer_norm(x, width)
        q, k, v = (g.reshape(g.linear(y, width, width), 0, 0, heads, width // heads) for _ in range(3))
        scores = g.op("MatMul", g.transpose(q, 0, 2, 1, 3), g.transpose(k, 0, 2, 3, 1))
        weights = g.op("Softmax", g.op("Mul", scores, g.constant((heads / width) ** 0.5)))
        y = g.transpose(g.op("MatMul", weights, g.transpose(v, 0, 2, 1, 3)), 0, 2, 1, 3)
        x = g.op("Add", x, g.linear(g.reshape(y, 0, 0, width), width, width))
        x = g.op(
            "Add", x, g.linear(g.gelu(g.linear(g.layer_norm(x, width), width, 4 * width)), 4 * width, width)
        )
    return g.layer_norm(x, width)


def vit_small(g: Graph, x: str) -> str:
    patches = g.transpose(g.reshape(g.conv(x, 3, 384, 16, 16), 0, 384, 196), 0, 2, 1)
    tokens = g.op("Add", g.op("Concat", g.weight(1, 1, 384), patches, axis=1), g.weight(1, 197, 384))
    return encoder(g, tokens, 384, 6, 12)


def lstm(g: Graph, x: str) -> str:
    for _ in range(2):
        weights = (g.weight(1, 1024, 256, scale=0.04), g.weight(1, 1024, 256, scale=0.04), g.weight(1, 2048))
        x = g.reshape(g.op("LSTM", x, *weights, hidden_size=256), 0, -1, 256)
    return x
