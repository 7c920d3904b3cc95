"""Writes JSON in the layout of `tvm.ir.save_json`, and `.params` files, for cases that are too large or too
damaged to be recorded from TVM."""

import base64
import json
import struct

import numpy as np


def tensor_record(array):
    code = {"i": 0, "u": 1, "f": 2}[array.dtype.kind]
    head = struct.pack("<QQiiiBBH", 0xDD5E40F096B4A13F, 0, 1, 0, array.ndim, code, 8 * array.itemsize, 1)
    return head + struct.pack(f"<{array.ndim + 1}q", *array.shape, array.nbytes) + array.tobytes()


def params_file(**arrays):
    names = b"".join(struct.pack("<Q", len(name)) + name.encode() for name in arrays)
    count = struct.pack("<Q", len(arrays))
    records = b"".join(tensor_record(np.asarray(array)) for array in arrays.values())
    return struct.pack("<QQ", 0xF7E58D4F05049CB7, 0) + count + names + count + records


class Saved:
    """Each method adds a node, and gives its index. Node 0 is null."""

    def __init__(self):
        self.nodes, self.tensors = [{"type_key": ""}], []

    def add(self, key, **members):
        self.nodes.append({"type_key": key, **members})
        return len(self.nodes) - 1

    def object(self, key, **fields):
        return self.add(key, attrs={name: str(value) for name, value in fields.items()})

    def array(self, *items):
        return self.add("Array", data=items)

    def string(self, text):
        return self.add("runtime.String", repr_str=text)

    def type(self, *shape):
        extents = [self.object("IntImm", dtype="int32", value=extent) for extent in shape]
        return self.object("relay.TensorType", shape=self.array(*extents), dtype="float32")

    def var(self, name, *shape):
        identity = self.object("relay.Id", name_hint=self.string(name))
        return self.object("relay.Var", vid=identity, type_annotation=self.type(*shape))

    def constant(self, values):
        self.tensors.append(base64.b64encode(tensor_record(np.float32(values))).decode())
        return self.object("relay.Constant", data=len(self.tensors) - 1)

    def call(self, operator, *args, **fields):
        return self.object(
            "relay.Call", op=self.add("Op", repr_str=operator), args=self.array(*args), **fields
        )

    def function(self, params, body):
        return self.object("relay.Function", params=self.array(*params), body=body)

    def module(self, **functions):
        names = [self.object("GlobalVar", name_hint=self.string(name)) for name in functions]
        entries = [index for pair in zip(names, functions.values(), strict=True) for index in pair]
        return self.object("IRModule", functions=self.add("Map", data=entries))

    def text(self, root):
        return json.dumps({"root": root, "nodes": self.nodes, "b64ndarrays": self.tensors})


def scaled_sum():
    """`x * w + [10, 20]`, for vectors of two."""
    saved = Saved()
    x, w = saved.var("x", 2), saved.var("w", 2)
    body = saved.call("add", saved.call("multiply", x, w), saved.constant([10, 20]))
    return saved.text(saved.module(main=saved.function([x, w], body)))
