#include "formats/tvm/calls.h"

#include <algorithm>
#include <map>

#include "core/analysis/calls.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/calls.h"
#include "core/types/infer.h"
#include "formats/tvm/attributes.h"
#include "formats/tvm/known_values.h"
#include "formats/tvm/negative_indices.h"
#include "formats/tvm/obstacles.h"
#include "formats/tvm/operator_table.h"
#include "project/load.h"

namespace baton::tvm {
namespace {

Expr copyOf(const ExprNode& node, SourceRange range) {
  return node.untypedCopy({node.children().begin(), node.children().end()}, range);
}

class CallWriter {
 public:
  explicit CallWriter(Module module) : module_(std::move(module)) {}

  Module run(Diagnostics& warnings) {
    rewriteCalls([&](const Call& call) { return withoutObstacles(call); });
    rewriteCalls([&](const Call& call) {
      return asPlainCall(&call) ? placed(withIndicesWrapped(call), call) : Expr();
    });
    rewriteCalls([&](const Call& call) {
      return asPlainCall(&call) ? placed(withFixedExtentsStated(call), call) : Expr();
    });
    rewriteCalls([&](const Call& call) { return withTvmAttributes(call); });
    sortByPlace(errors_);
    if (!errors_.empty()) throw ProgramError(std::move(errors_));
    for (auto& [message, group] : warnings_) {
      if (group.count > 1) group.first.message += strFormat(" (and {} more like it)", group.count - 1);
      warnings.push_back(std::move(group.first));
    }
    return module_;
  }

 private:
  struct Repeated {
    Diagnostic first;
    int count = 0;
  };

  /// `step` gives null to keep a call. Every node keeps the type that it had, so nothing is inferred twice.
  void rewriteCalls(FunctionRef<Expr(const Call&)> step) {
    const auto keepingType = [&](const Expr& before, const Expr& rebuilt) {
      if (!rebuilt->type()) rebuilt->setType(before->type());
      // A stand-in may end in a tuple, whose fields are best read directly.
      Expr made = rebuilt->is<Call>() ? step(rebuilt->as<Call>()) : pickedField(rebuilt);
      if (!made) return rebuilt;
      if (made->type() == before->type() || made->is<Var>()) return made;
      made = copyOf(*made, made->range());
      made->setType(before->type());
      return made;
    };
    for (const GlobalDef& global : std::vector(module_.globals()))
      module_.define(global.name, rewrite(global.function, keepingType));
  }

  /// Gives new nodes their types and the call's place in the source, and removes their obstacles.
  Expr placed(const Expr& fresh, const Call& call) {
    if (!fresh) return {};
    const auto isNew = [](const ExprNode& node) { return !node.type(); };
    const auto step = [&](const Expr& before, const Expr& rebuilt) {
      if (!isNew(*before)) return rebuilt;
      const Expr node = typed(copyOf(*rebuilt, call.range()), &module_);
      const Expr replaced = node->is<Call>() ? withoutObstacles(node->as<Call>()) : Expr();
      return replaced ? replaced : node;
    };
    return rewrite(fresh, step, isNew);
  }

  Expr withoutObstacles(const Call& call) {
    const std::string_view name = call.op->name;
    if (call.op->unknown) {
      refuse(call, strFormat("TVM has no operator `{}`", name),
             "if your fork of TVM has it, declare it in baton.toml");
    } else if (call.op != OperatorSet::builtin().find(name)) {
      warn(call, strFormat("`{}` is written as it is, so it needs a TVM that has it", name));
    } else if (const std::optional<Obstacle> obstacle =
                   asPlainCall(&call) || !findOperator(name) ? obstacleTo(call) : std::nullopt) {
      if (!obstacle->replace) return refuse(call, obstacle->problem), Expr();
      if (!obstacle->difference.empty()) warnOfDifference(call, obstacle->problem, obstacle->difference);
      return placed(obstacle->replace(call), call);
    } else if (!call.type().isStatic() && !hasShapeFunction(name)) {
      warn(call,
           strFormat("TVM has no shape function for `{}`, so it builds this only for fixed extents", name));
    }
    return {};
  }

  Expr withTvmAttributes(const Call& call) {
    using Kind = AttributeChange::Kind;
    Attrs attrs = call.attrs;
    for (const AttributeChange& change : attributeChanges(call)) {
      if (change.kind == Kind::Refuse) refuse(call, change.problem);
      if (change.kind == Kind::RoundOtherwise) warnOfDifference(call, change.problem, kByOneStep);
      const bool stays = change.kind == Kind::Add || change.kind == Kind::Replace;
      attrs = stays ? attrs.with(change.name, change.value) : attrs.without(change.name);
    }
    std::vector<Attr> readable;
    for (const Attr& attr : attrs) {
      if (const std::optional<AttrValue> value = readableValue(attr.value)) {
        readable.push_back({attr.name, *value});
      } else {
        refuse(call, strFormat("TVM cannot read this value of `{}`", attr.name));
      }
    }
    return makeCall(*call.op, {call.args().begin(), call.args().end()}, Attrs(std::move(readable)),
                    call.range());
  }

  SourceRange headOf(const Call& call) const {
    return module_.source ? module_.source->headRange(call) : call.range();
  }

  void refuse(const Call& call, std::string message, std::string help = "") {
    errors_.push_back({.code = "cannot-export",
                       .message = std::move(message),
                       .range = headOf(call),
                       .help = std::move(help)});
  }

  void warn(const Call& call, const std::string& message) {
    Repeated& group = warnings_[message];
    if (group.count++ == 0) group.first = {Severity::Warning, "differs-in-tvm", message, headOf(call)};
  }

  void warnOfDifference(const Call& call, std::string_view problem, std::string_view difference) {
    warn(call, strFormat("{}, so the result may differ {}", problem, difference));
  }

  Module module_;
  Diagnostics errors_;
  std::map<std::string, Repeated> warnings_;
};

}  // namespace

Module withTvmCalls(Module module, Diagnostics& warnings) {
  return CallWriter(std::move(module)).run(warnings);
}

}  // namespace baton::tvm
