"""The node tests of the `onnx` package, imported and run within this process."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from node_cases import (
    LIST,
    REFUSED,
    a_few_of_each_operator,
    all_cases,
    as_array,
    copied,
    is_random,
    ports_of,
    single_node_cases,
    store_inputs,
)
from onnx import TensorProto, helper
from onnx_models import compiled_in_process

relay = pytest.importorskip("baton", reason="the Python package is not built")

# The distance between neighbouring numbers, relative to their size.
STEPS = {"float16": 2.0**-10, "bfloat16": 2.0**-7}
# The cases are dealt out among this many tests, so that several processes can share them.
SHARES = 4
# An extent of their first input decides a rank, an attribute or how much code they take.
NEED_FIXED_SIZES = {"Attention", "ConstantOfShape", "Det", "DFT", "STFT"}


def difference(got, want, rtol, atol):
    """What is wrong with a result, or nothing."""
    want = want.astype("float32") if want.dtype.name == "bfloat16" else want
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"{got.dtype}{got.shape} for {want.dtype}{want.shape}"
    close = got == want
    if want.dtype.kind == "f":
        close = np.isclose(got.astype("float64"), want.astype("float64"), rtol, atol, equal_nan=True)
    return "" if close.all() else f"{(~close).sum()} differ, first {got[~close][0]} for {want[~close][0]}"


def tolerances(case, want):
    # The suite's relative tolerance is less than one step of the 16-bit types, and its answers round at every step.
    rtol = max(case.rtol, 2 * STEPS.get(want.dtype.name, 0))
    # Every element of a Fourier transform carries the rounding error of the largest. The suite's answers have
    # such an error where the exact result is 0.
    is_transform = case.model.graph.node[0].op_type == "DFT"
    return rtol, max(case.atol, np.finfo("float32").eps * np.abs(want).max()) if is_transform else case.atol


def verdict(case, model, inputs):
    try:
        relay.from_onnx(model)
    except relay.Error as error:
        return "" if case.name in REFUSED else f"refused: {error}"
    if case.name in REFUSED:
        return f"no longer refused: take it out of {LIST.name}"
    wanted = [as_array(value) for value in case.data_sets[0][1]]
    pairs = zip(compiled_in_process(model)(inputs), wanted, strict=True)
    if is_random(case):
        pairs = ((np.zeros_like(got), np.zeros_like(want)) for got, want in pairs)
    return " ".join(filter(None, (difference(got, want, *tolerances(case, want)) for got, want in pairs)))


def require_no_faults(cases, fault_of):
    faults = []
    for case in cases:
        try:
            fault = fault_of(case)
        except relay.Error as error:
            fault = str(error)
        if fault:
            faults.append(f"{case.name}: {fault}")
    assert cases
    assert not faults, "\n".join(faults)


def test_the_list_names_only_cases():
    assert {case.name for case in all_cases()} >= REFUSED


@pytest.mark.parametrize("share", range(SHARES))
def test_with_every_input_given_at_run_time(share):
    require_no_faults(all_cases()[share::SHARES], lambda case: verdict(case, *copied(case)))


def test_with_constant_inputs():
    def fault_of(case):
        model, inputs = copied(case)
        store_inputs(model, inputs)
        return verdict(case, model, inputs)

    require_no_faults([case for case in single_node_cases() if len(case.model.graph.input) > 1], fault_of)


def test_with_open_sizes():
    def fault_of(case):
        model, inputs = copied(case)
        store_inputs(model, inputs)
        for axis, dim in enumerate(model.graph.input[0].type.tensor_type.shape.dim):
            dim.dim_param = f"n{axis}"
        return verdict(case, model, inputs)

    cases = [
        case
        for case in single_node_cases()
        if case.model.graph.input and case.model.graph.node[0].op_type not in NEED_FIXED_SIZES
    ]
    require_no_faults(a_few_of_each_operator(cases), fault_of)


def takes(case, dtype):
    """Whether the case's node would be as valid with `dtype` in the place of float32."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    if model.graph.node[0].op_type == "BitCast" or not retype(model, dtype):
        return False
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def retype(model, dtype):
    """Replaces float32 in the model's signature, and tells whether its first input has changed."""
    changes = model.graph.input and model.graph.input[0].type.tensor_type.elem_type == TensorProto.FLOAT
    for port in ports_of(model):
        is_scale = model.graph.node[0].op_type in ("Resize", "Upsample") and port.name == "scales"
        if port.type.tensor_type.elem_type == TensorProto.FLOAT and not is_scale:
            port.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(dtype)
    return changes


@pytest.mark.parametrize("dtype", [np.dtype("float16"), np.dtype(ml_dtypes.bfloat16)], ids=str)
def test_16_bit_floats_are_computed_in_float32_and_rounded_once(dtype):
    def fault_of(case):
        (wide, inputs), (narrow, _) = copied(case), copied(case)
        retype(narrow, dtype)
        rounded = {
            port.name: inputs[port.name].astype(
                helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
            )
            for port in narrow.graph.input
        }
        exact = compiled_in_process(wide)({name: rounded[name].astype(inputs[name].dtype) for name in inputs})
        for got, want in zip(compiled_in_process(narrow)(rounded), exact, strict=True):
            if want.dtype != np.float32:
                fault = difference(got, want, 0, 0)
            else:
                # Half a step is the one rounding. Sums in another order, and subnormal numbers, need a little more.
                slack = 1e-6 * np.abs(want[np.isfinite(want)]).max(initial=0) + 2.0**-25
                want = np.where(np.isinf(want.astype(dtype)), want.astype(dtype).astype("float32"), want)
                fault = difference(got.astype("float32"), want, 0.501 * STEPS[dtype.name], slack)
            if fault:
                return fault
        return ""

    cases = [case for case in single_node_cases() if takes(case, dtype)]
    with np.errstate(over="ignore"):
        require_no_faults(a_few_of_each_operator(cases), fault_of)
