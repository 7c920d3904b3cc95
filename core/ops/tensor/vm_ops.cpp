// Operators that only TVM's own back ends make. They have types, and no computation.
#include <algorithm>

#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

Type storageType() { return Type::data("Storage"); }

/// Whether a value of one type may be where the other is wanted, with `?` matching any extent.
bool fits(Type given, Type wanted) {
  const auto isOpen = [](Type type) { return type.is(TypeKind::Hole) || type.is(TypeKind::Unknown); };
  if (given == wanted || isOpen(given) || isOpen(wanted)) return true;
  if (given.kind() != wanted.kind() || given.dtype() != wanted.dtype() || given.name() != wanted.name())
    return false;
  const auto sameExtent = [](int64_t a, int64_t b) { return a == b || a < 0 || b < 0; };
  return std::equal(given.shape().begin(), given.shape().end(), wanted.shape().begin(), wanted.shape().end(),
                    sameExtent) &&
         std::equal(given.parts().begin(), given.parts().end(), wanted.parts().begin(), wanted.parts().end(),
                    fits);
}

void requireType(OpContext& ctx, int arg, Type wanted) {
  if (fits(ctx.type(arg), wanted)) return;
  ctx.fail(Fault::TypeMismatch, onArg(arg), "`{}` has type `{}`, but must have type `{}`",
           ctx.op().args[arg].name, ctx.type(arg), wanted);
}

/// The type of the function that is the first argument, whose own arguments are the second.
Type calledFunction(OpContext& ctx) {
  const Type function = ctx.type(0);
  if (!function.is(TypeKind::Function)) {
    ctx.fail(Fault::TypeMismatch, onArg(0), "`{}` must be a function, but has type `{}`",
             ctx.op().args[0].name, function);
  }
  requireType(ctx, 1, Type::tuple({function.params().begin(), function.params().end()}));
  return function;
}

void relateInvoke(OpContext& ctx) {
  const Type result = calledFunction(ctx).result();
  requireType(ctx, 2, result.isTuple() ? result : Type::tuple({result}));
  ctx.resultType(Type::tuple({}));
}

/// Earlier releases of TVM gave these operators one argument fewer.
void requireTwoOrThreeArguments(OpContext& ctx) {
  ctx.require(ctx.argCount() == 2 || ctx.argCount() == 3, Fault::InvalidArgument, onCall(),
              "it takes 3 arguments, but is given {}", ctx.argCount());
}

void relateAllocStorage(OpContext& ctx) {
  requireTwoOrThreeArguments(ctx);
  ctx.expect(0, {{}, kInt64}, "a number of bytes");
  ctx.expect(ctx.argCount() - 1, {{}, kInt64}, "a number of bytes");
  ctx.resultType(storageType());
}

Index shapeWithUnknowns(const std::vector<int64_t>& extents) {
  Index shape;
  for (const int64_t extent : extents) shape.push_back(extent < 0 ? Scalar::unknown() : extent);
  return shape;
}

void relateAllocTensor(OpContext& ctx) {
  requireTwoOrThreeArguments(ctx);
  requireType(ctx, 0, storageType());
  const AttrValue& constant = ctx.attr("const_shape");
  if (constant.kind() == AttrValue::Kind::Opaque) throw RelationPending();
  const bool isConstant = constant.kind() == AttrValue::Kind::Tensor;
  ctx.result({shapeWithUnknowns(isConstant ? constant.tensor().integers() : ctx.integers("assert_shape")),
              ctx.dtype("dtype", kFloat32)});
}

void relateToUnit(OpContext& ctx) { ctx.resultType(Type::tuple({})); }

void addMemory(OperatorSet& operators) {
  operators.add({
      .name = "memory.alloc_storage",
      .doc = "Allocates a block of memory for TVM's virtual machine.",
      .args = {{"size", "The number of bytes, as int64."},
               {"shape", "The shape that the block is for."},
               {"alignment", "The alignment in bytes, as int64."}},
      .attrsClass = "relay.attrs.AllocStorageAttrs",
      .attrs = {{"dtype", AttrKind::DType, "float32", "The type of element that the block is for."},
                {"virtual_device", AttrKind::Any, kNone, "The device to allocate on."},
                {"device_type", AttrKind::Any, kNone, "The kind of device, in TVM up to 0.8."},
                {"device_id", AttrKind::Any, kNone, "Which device of that kind, in TVM up to 0.8."}},
      .relate = relateAllocStorage,
      .stateful = true,
      .variadic = true,
  });
  operators.add({
      .name = "memory.alloc_tensor",
      .doc = "Places a tensor with undefined contents in a block of memory.",
      .args = {{"storage", "The block."},
               {"offset", "Where the tensor starts, in bytes."},
               {"shape", "Its extents."}},
      .attrsClass = "relay.attrs.AllocTensorAttrs",
      .attrs = {{"dtype", AttrKind::DType, "float32", "Element type of the tensor."},
                {"const_shape", AttrKind::Any, kNone,
                 "A constant that holds the extents, if they are known."},
                {"assert_shape", AttrKind::Any, kNone, "The shape of the result's type otherwise."}},
      .relate = relateAllocTensor,
      .stateful = true,
      .variadic = true,
  });
  operators.add({
      .name = "memory.kill",
      .doc = "Frees a tensor or a block of memory.",
      .args = {{"to_free", "The value that is no longer needed."}},
      .relate = relateToUnit,
      .stateful = true,
  });
}

}  // namespace

void add_vm_ops(OperatorSet& operators) {
  addMemory(operators);
  OpDef invoke{
      .name = "vm.invoke_tvm_op",
      .doc = "Calls a compiled kernel, which writes its results into tensors that exist already.",
      .args = {{"op", "The kernel."},
               {"ins", "Tuple of its arguments."},
               {"outs", "Tuple of tensors for its results."}},
      .attrsClass = "DictAttrs",
      .attrs = {{"__dict__", AttrKind::Any, kNone,
                 "The attributes of the function that the kernel came from."}},
      .relate = relateInvoke,
      .stateful = true,
  };
  operators.add(invoke);
  operators.add(formerName(invoke, "memory.invoke_tvm_op", "TVM 0.6's name for `vm.invoke_tvm_op`."));
  invoke.attrsClass = "relay.attrs.ShapeFuncAttrs";
  invoke.attrs = {
      {"is_input", AttrKind::Any, kNone, "For each argument, whether its value is passed, or its shape."}};
  invoke.relate = relateToUnit;
  operators.add(
      formerName(invoke, "vm.shape_func", "Works out the shapes of a kernel's results, in TVM 0.7 and 0.8."));
  operators.add(formerName(invoke, "memory.shape_func", "TVM 0.6's name for `vm.shape_func`."));
  operators.add({
      .name = "vm.reshape_tensor",
      .doc = "`reshape` as an instruction of TVM's virtual machine.",
      .args = {kAnyTensor, {"shape", "Vector of the new extents."}},
      .attrsClass = "relay.attrs.ReshapeTensorAttrs",
      .attrs = {{"newshape", AttrKind::Any, kRequired, "The shape of the result's type."}},
      .relate =
          [](OpContext& ctx) {
            ctx.result({shapeWithUnknowns(ctx.integers("newshape")), ctx.tensor(0).dtype});
          },
  });
  operators.add({
      .name = "call_lowered",
      .doc = "Calls a function that TVM has already lowered to a kernel.",
      .args = {{"func", "The function."}, {"call_args", "Tuple of its arguments."}},
      .attrsClass = "relay.attrs.CallLoweredAttrs",
      .attrs = {{"metadata", AttrKind::Any, kNone,
                 "What TVM recorded about the function before lowering it."}},
      .relate = [](OpContext& ctx) { ctx.resultType(calledFunction(ctx).result()); },
  });
}

}  // namespace baton::ops
