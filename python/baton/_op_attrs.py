"""Attributes of operators themselves, which passes register and read."""

import enum
from collections.abc import Callable
from typing import Any

from baton._core import Op, fusion_of
from baton.errors import Error


class OpPattern(enum.IntEnum):
    """The values of `TOpPattern`: how TVM fuses an operator."""

    ELEMWISE = 0
    BROADCAST = 1
    INJECTIVE = 2
    COMM_REDUCE = 3
    OUT_ELEMWISE_FUSABLE = 4
    TUPLE = 7
    OPAQUE = 8


# In the order of the core's `Fusion`.
_BY_FUSION = [pattern for pattern in OpPattern if pattern != OpPattern.TUPLE]
# The operators that TVM classes otherwise than Baton fuses them. It gives some no class.
_EXCEPTIONS: dict[OpPattern | None, str] = {
    OpPattern.ELEMWISE: """
        dyn.full dyn.ones dyn.zeros full ones qnn.dequantize qnn.quantize qnn.requantize
        qnn.simulated_dequantize qnn.simulated_quantize trilu zeros""",
    OpPattern.BROADCAST: """
        dyn.broadcast_to expand_dims repeat tile""",
    OpPattern.INJECTIVE: """
        dyn.image.resize2d dyn.nn.upsampling dyn.nn.upsampling3d einsum image.resize1d image.resize2d
        image.resize3d invert_permutation meta_schedule_layout_transform ndarray_size nn.bitpack
        nn.upsampling nn.upsampling3d sparse_reshape strided_set""",
    OpPattern.OUT_ELEMWISE_FUSABLE: """
        dyn.one_hot nn.batch_norm nn.bitserial_conv2d nn.bitserial_dense
        nn.contrib_conv2d_gemm_weight_transform nn.contrib_conv2d_gemm_without_weight_transform
        nn.contrib_conv2d_winograd_weight_transform nn.contrib_conv2d_winograd_without_weight_transform
        nn.contrib_conv3d_winograd_weight_transform nn.contrib_conv3d_winograd_without_weight_transform
        nn.fast_softmax nn.internal.sparse_dense_padded nn.log_softmax nn.nll_loss nn.softmax
        nn.sparse_conv2d nn.sparse_dense nn.sparse_transpose one_hot vision.roi_align vision.roi_pool""",
    OpPattern.OPAQUE: """
        annotation.bitpack_end annotation.bitpack_start annotation.cast_hint annotation.checkpoint
        annotation.compiler_begin annotation.compiler_end annotation.stop_fusion arange debug device_copy
        nn.cross_entropy nn.cross_entropy_with_logits nn.fifo_buffer nn.lrn on_device sliding_window""",
    None: """
        annotation.with_funcid hardswish nn.group_norm nn.instance_norm nn.l2_normalize nn.layer_norm
        qnn.abs qnn.conv2d_transpose qnn.erf qnn.exp qnn.hardswish qnn.leaky_relu qnn.log qnn.rsqrt
        qnn.sigmoid qnn.softmax qnn.sqrt scatter""",
}
_TVM_PATTERNS = {name: pattern for pattern, names in _EXCEPTIONS.items() for name in names.split()}

# What TVM's own passes read. Baton's never would, so a value registered for one would be lost without a word.
_TVM_HOOKS = (
    "FTVM", "FInferCorrectLayout", "FPrimalGradient", "FQRealizeRewrite", "FQAnnotateRewrite", "FQPartitionRewrite",
    "FScaleAxis", "FShapeFunc", "TNonComputational", "TOpIsStateful", "TOpPattern", "TReshapeOp",
    "TShapeDataDependent",
)  # fmt: skip

# By attribute and then by operator: the level and the value.
_registered: dict[str, dict[str, tuple[int, object]]] = {}


def is_known(key: str) -> bool:
    """Whether it is an attribute of operators, and not of their calls."""
    return key in _registered or key.startswith((*_TVM_HOOKS, "target."))


def get_attr(op: Op, key: str) -> Any:
    if key == "TOpPattern":
        return _TVM_PATTERNS.get(op.name, _BY_FUSION[fusion_of(op)])
    if key.startswith(_TVM_HOOKS):
        raise Error(f"Baton's operators have no `{key}`")
    return _registered.get(key, {}).get(op.name, (0, None))[1]


def set_attr(op_name: str, key: str, value: object, level: int) -> None:
    if key.startswith(_TVM_HOOKS):
        raise Error(f"Baton's passes would not read `{key}`: write a pass or a rewrite rule in its place")
    values = _registered.setdefault(key, {})
    if op_name in values and values[op_name][0] == level:
        raise Error(f"`{op_name}` has a `{key}` of level {level} already: give a higher level to replace it")
    if op_name not in values or values[op_name][0] < level:
        values[op_name] = level, value


def reset_attr(op_name: str, key: str) -> None:
    _registered.get(key, {}).pop(op_name, None)


def register_op_attr(op_name: str, attr_key: str, value: object = None, level: int = 10) -> Any:
    """Gives an operator an attribute, of which the highest level wins. Without `value`, it is a decorator.

    `AnnotateTarget("npu")` offloads the calls that their operator's `target.npu` accepts.
    """

    def register(given: object) -> object:
        set_attr(op_name, attr_key, given, level)
        return given

    return register if value is None else register(value)


def target_test(target: str) -> Callable[[Any], bool]:
    """Whether a call's operator is registered for the target, and accepts the call."""
    return lambda call: bool((test := call.op.get_attr(f"target.{target}")) and test(call))
