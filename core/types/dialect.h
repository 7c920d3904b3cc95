// What inference asks of the library that defines the dialect's operators.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/ir/module.h"
#include "core/ops/dialect_operators.h"
#include "core/support/function_ref.h"
#include "core/types/call_form.h"
#include "core/types/followed_values.h"
#include "core/types/relation.h"

namespace baton {

/// A call of one of its operators, or of a local function.
struct DialectQuery {
  const ExprNode& call;
  /// Of its arguments, and of the variables that its `fn` arguments use.
  FunctionRef<Type(const ExprNode&)> typeOf;
  ValueFollower& follower;
};

/// With nothing set, the call cannot be typed, and that is no mistake of its own.
struct DialectOutcome {
  /// Has an anonymous name for each extent that depends on data.
  Type result;
  const FollowedValue* value = nullptr;
  std::optional<FormFault> formFault;
  std::optional<RelationError> error;
  /// The error is Baton's limit, so the call is only left unchecked.
  bool isUnsupported = false;
  /// The types that the parameters of its `fn` arguments get.
  std::vector<std::pair<const ExprNode*, Type>> parameters;
};

/// One serves a run of inference on a module.
class DialectTyper {
 public:
  virtual ~DialectTyper() = default;
  virtual DialectOutcome infer(const DialectQuery& query) = 0;

  using Factory = std::unique_ptr<DialectTyper> (*)(const Module&);
  static void install(Factory factory);
  /// Null if none is installed.
  static std::unique_ptr<DialectTyper> make(const Module& module);
};

/// The local function that the node applies, or null.
const Function* localFunctionOf(const ExprNode& node, const Module& module);

/// The value of a type whose tensors, depth first, have these elements. A tensor with none is not known.
const FollowedValue* followedValueOf(Type type, std::vector<loop::Index> tensors);

/// The calls of a module that are nodes of a model, by their places in its text.
class DialectCalls {
 public:
  explicit DialectCalls(const Module& module);
  /// The last one that begins by the offset, if it holds the offset; or null.
  const ExprNode* around(uint32_t offset) const;

 private:
  std::vector<const ExprNode*> calls_;
};

/// Makes each diagnostic within a call of the dialect say which node that is.
void nameNodes(const Module& module, Diagnostics& diagnostics);

}  // namespace baton
