// What an operator's `lower` sees: its arguments as buffers, and a builder for the kernel's statements.
#pragma once

#include <vector>

#include "core/loop/builder.h"
#include "core/ops/context.h"

namespace baton {

/// A value inside a kernel: a buffer, or a tuple of values.
struct Lowered {
  Lowered() = default;
  Lowered(Buffer tensor) : buffer(std::move(tensor)) {}
  static Lowered tuple(const std::vector<Buffer>& buffers);

  Buffer buffer;
  std::vector<Lowered> fields;
  bool isTuple() const { return !buffer; }
};

/// Given a result's number, an axis and its extent, gives an equal extent that the kernel should use instead.
using ExtentChoice = std::function<Scalar(size_t, size_t, const Scalar&)>;

/// The relation has already run on this context, so its requirements hold and `output` has its answer.
/// `lower` gives each result, in order, by `define` or `yield`.
class Lowering final : public OpContext, public loop::Builder {
 public:
  /// Appends a call's checks and computation to `block`, and gives its value.
  /// Throws `ProgramError` if the call is ill-typed or cannot be computed.
  static Lowered lowerCall(loop::Block& block, const OpDef& op, std::vector<Lowered> args, const Attrs& attrs,
                           SourceRange range, ExtentChoice choose = nullptr);

  /// Arguments are read-only.
  const Buffer& arg(int index) const;
  std::vector<Buffer> args(int tupleIndex) const;
  const TensorInfo& output(int index = 0) const { return outputs_.at(index); }

  /// Makes the next result by `compute`, with the relation's shape and cast to its dtype. The buffer may
  /// still be stored to afterwards.
  Buffer define(loop::IndexFn element);
  /// Makes the next result with undefined contents.
  Buffer defineByStores();
  /// Gives a buffer as the next result. Use this when only the kernel can work out the result's shape.
  void yield(Buffer buffer) { yielded_.push_back(std::move(buffer)); }

  /// Another operator's result, so that one definition can build on another.
  Buffer call(std::string_view name, std::vector<Lowered> args, const Attrs& attrs = {});
  /// The same elements under another shape.
  Buffer reshaped(const Buffer& buffer, const Index& shape);

  /// `value`, or a run-time error on this call wherever the condition is false. The kernel may run on
  /// after a failure, so keep indices in range regardless. The message shows its arguments as they were in
  /// the run that failed.
  template <class... Args>
  Scalar checked(const Scalar& condition, const Scalar& value, std::string_view pattern,
                 const Args&... arguments) const {
    ShownValues shown;
    const std::string message = strFormat(pattern, shown.spell(arguments)...);
    return withCheck(condition, value, message, shown.values);
  }

  int argCount() const override { return static_cast<int>(args_.size()); }
  bool known(int /*arg*/) const override { return true; }
  Type type(int arg) override;
  TensorInfo tensor(int arg) override;
  std::vector<TensorInfo> tensors(int tupleArg) override;
  const Tensor* constant(int index) override { return arg(index).contents(); }
  Scalar value(int index, int64_t position) override { return let(arg(index)(position), "n"); }
  void result(TensorInfo tensor) override;
  void results(std::vector<TensorInfo> fields) override;
  void resultType(Type type) override;

 private:
  Lowering(loop::Block& block, const OpDef& op, std::vector<Lowered> args, const Attrs& attrs,
           SourceRange range)
      : OpContext(op, attrs), Builder(block), args_(std::move(args)), range_(range) {}
  Lowered run();
  void addOutput(TensorInfo tensor);
  void infer(int /*arg*/, const TensorInfo& /*type*/) override {}
  Verdict judge(const Scalar& condition, Fault fault) override;
  void checkAtRunTime(const Scalar& condition, const std::string& message, const Index& shown) override;
  Scalar withCheck(const Scalar& condition, const Scalar& value, std::string_view message,
                   const Index& shown) const;

  std::vector<Lowered> args_;
  SourceRange range_;
  ExtentChoice choose_;
  std::vector<TensorInfo> outputs_;
  bool returnsTuple_ = false;
  std::vector<Buffer> yielded_;
};

}  // namespace baton
