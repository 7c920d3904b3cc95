#include "formats/tvm/read/saved_module.h"

#include <algorithm>

#include "core/analysis/variables.h"
#include "core/analysis/well_formed.h"
#include "core/ops/registry.h"
#include "core/syntax/syntax_tree.h"
#include "core/text/printer.h"
#include "formats/tvm/read/saved_notes.h"
#include "formats/tvm/read/saved_types.h"
#include "formatter/formatter.h"

namespace baton::tvm {
namespace {

/// The entries of a function's or a module's `DictAttrs`.
Attrs dictionary(SavedGraph& graph, const Node& holder) {
  const Node& attrs = graph.optional(holder, "attrs");
  const AttrValue entries = graph.value(graph.optional(attrs, "__dict__"));
  return Attrs(std::vector(entries.fields().begin(), entries.fields().end()));
}

/// Reads the expressions of one definition.
class DefinitionReader {
 public:
  DefinitionReader(SavedGraph& graph, SavedNotes& notes) : graph_(graph), notes_(notes), types_(graph) {}

  /// Chains may be a million nodes long, so this does not recurse.
  Expr read(const Node& root) {
    struct Frame {
      const Node* node;
      Nodes operands;
      size_t next = 0;
    };
    std::vector<Frame> stack;
    const auto enter = [&](const Node& node) {
      if (made_.insert(&node)) return stack.push_back({&node, operandsOf(node)});
      if (!made_.get(&node)) throw Error("a `{}` holds itself", node.typeKey);
    };
    for (enter(root); !stack.empty();) {
      if (Frame& top = stack.back(); top.next < top.operands.size()) {
        enter(*top.operands[top.next++]);
        continue;
      }
      Exprs operands;
      for (const Node* operand : stack.back().operands) operands.push_back(made_.get(operand));
      remember(*stack.back().node, make(*stack.back().node, std::move(operands)));
      stack.pop_back();
    }
    return made_.get(&root);
  }

 private:
  Nodes operandsOf(const Node& node) {
    const std::string_view name = classOf(node);
    const auto fields = [&](std::initializer_list<std::string_view> names) {
      Nodes found;
      for (const std::string_view field : names) found.push_back(&graph_.at(node, field));
      return found;
    };
    if (name == "Tuple") return graph_.items(node, "fields");
    if (name == "TupleGetItem") return fields({"tuple_value"});
    if (name == "Let") return fields({"var", "value", "body"});
    if (name == "If") return fields({"cond", "true_branch", "false_branch"});
    if (name == "RefCreate") return fields({"value"});
    if (name == "RefRead") return fields({"ref"});
    if (name == "RefWrite") return fields({"ref", "value"});
    Nodes operands;
    if (name == "Call" || name == "Function") {
      operands = graph_.items(node, name == "Call" ? "args" : "params");
      operands.insert(name == "Call" ? operands.begin() : operands.end(),
                      &graph_.at(node, name == "Call" ? "op" : "body"));
    } else if (name == "Match") {
      operands = fields({"data"});
      for (const Node* clause : graph_.items(node, "clauses")) operands.push_back(&graph_.at(*clause, "rhs"));
    }
    return operands;
  }

  Expr make(const Node& node, Exprs operands) {
    const std::string_view name = classOf(node);
    if (name == "Var") return variable(node);
    if (name == "GlobalVar") return makeGlobal(graph_.text(node, "name_hint"));
    if (name == "Constant") return makeConstant(graph_.objects().constant(node, "a constant"));
    if (name == "Op") return makeOpRef(OperatorSet::builtin().findOrUnknown(graph_.identifier(node.repr)));
    if (name == "Constructor") return makeConstructor(dataTypeOf(node), types_.nameOf(node));
    if (name == "Call") return call(node, std::move(operands));
    if (name == "Tuple") return makeTuple(std::move(operands));
    if (name == "TupleGetItem") return makeProjection(operands[0], SavedObjects::integer(node, "index"));
    if (name == "Let") return makeLet(binder(operands[0]), operands[1], operands[2]);
    if (name == "If") return makeIf(operands[0], operands[1], operands[2]);
    if (name == "RefCreate") return makeRefCreate(operands[0]);
    if (name == "RefRead") return makeRefRead(operands[0]);
    if (name == "RefWrite") return makeRefWrite(operands[0], operands[1]);
    if (name == "Function") return function(node, std::move(operands));
    if (name == "Match") return match(node, operands);
    throw Error("a `{}` stands where an expression of Relay belongs", name.empty() ? "null" : node.typeKey);
  }

  const Expr& remember(const Node& node, Expr expr) {
    // A signature or an annotation gives the other types already.
    const bool showsType = expr->is<Call>() || expr->is<Apply>() || expr->is<Tuple>() ||
                           expr->is<Projection>() || (expr->is<Var>() && !expr->as<Var>().annotation);
    notes_.add(expr, showsType ? types_.read(graph_.optional(node, "_checked_type_")) : Type(),
               layerOf(node));
    return made_[&node] = std::move(expr);
  }

  /// TVM's importers name a layer in a span without a place. One with a place is in a text that was parsed.
  std::string layerOf(const Node& node) {
    const Node* span = &graph_.optional(node, "span");
    if (const Nodes merged = graph_.items(*span, "spans"); !merged.empty()) span = merged.front();
    if (classOf(*span) != "Span" || SavedObjects::integer(*span, "line") > 0) return "";
    return graph_.text(*span, "source_name");
  }

  static const Expr& binder(const Expr& expr) {
    if (!expr->is<Var>()) throw Error("it binds something that is not a variable");
    return expr;
  }

  Symbol dataTypeOf(const Node& constructor) {
    return types_.nameOf(graph_.require(constructor, "belong_to", "GlobalTypeVar"));
  }

  Attrs withDevice(const Attrs& attrs, const Node& node) {
    const AttrValue device = graph_.value(graph_.optional(node, "virtual_device_"));
    return device.fields().empty() ? attrs : attrs.with("virtual_device", device);
  }

  Expr variable(const Node& node) {
    const std::string& name = graph_.text(graph_.require(node, "vid", "Id"), "name_hint");
    return makeVar(name, types_.read(graph_.optional(node, "type_annotation")), {}, withDevice({}, node));
  }

  Expr call(const Node& node, Exprs operands) {
    const Expr callee = operands.front();
    operands.erase(operands.begin());
    const OpDef* op = callee->is<OpRef>() ? callee->as<OpRef>().op : nullptr;
    const Node& object = graph_.optional(node, "attrs");
    const Attrs attrs =
        classOf(object) == "DictAttrs" ? dictionary(graph_, node) : writtenAttrs(graph_.value(object), op);
    return op ? makeCall(*op, std::move(operands), attrs) : makeApply(callee, std::move(operands), {}, attrs);
  }

  Expr function(const Node& node, Exprs params) {
    const Expr body = params.back();
    params.pop_back();
    std::ranges::for_each(params, binder);
    return makeFunction(std::move(params), body, types_.read(graph_.optional(node, "ret_type")),
                        types_.parameters(node, "type_params"), withDevice(dictionary(graph_, node), node));
  }

  Expr match(const Node& node, const Exprs& operands) {
    std::vector<MatchClause> clauses;
    for (const Node* saved : graph_.items(node, "clauses")) {
      MatchClause clause{.body = operands[clauses.size() + 1]};
      clause.pattern = pattern(graph_.at(*saved, "lhs"), clause.vars, 0);
      clauses.push_back(std::move(clause));
    }
    return makeMatch(operands[0], std::move(clauses), SavedObjects::integer(node, "complete") != 0);
  }

  Pattern pattern(const Node& node, Exprs& vars, uint32_t depth) {
    if (depth > kMaxSyntaxDepth) throw Error("a pattern holds itself, or nests too deeply");
    const std::string_view name = classOf(node);
    if (name == "PatternWildcard") return {};
    if (name == "PatternVar") {
      vars.push_back(read(graph_.require(node, "var", "Var")));
      return {.kind = Pattern::Kind::Var, .var = static_cast<uint32_t>(vars.size() - 1)};
    }
    Pattern result{.kind = Pattern::Kind::Tuple};
    if (name == "PatternConstructor") {
      const Node& constructor = graph_.require(node, "constructor", "Constructor");
      result = {.kind = Pattern::Kind::Constructor,
                .dataType = dataTypeOf(constructor),
                .constructor = types_.nameOf(constructor)};
    } else if (name != "PatternTuple") {
      throw Error("a `{}` stands where a pattern belongs", node.typeKey);
    }
    for (const Node* field : graph_.items(node, "patterns")) {
      graph_.charge(sizeof(Pattern));
      result.fields.push_back(pattern(*field, vars, depth + 1));
    }
    return result;
  }

  SavedGraph& graph_;
  SavedNotes& notes_;
  SavedTypes types_;
  /// Null while the node's operands are being read.
  PointerMap<Expr> made_;
};

/// An expression that is no function becomes one of its free variables.
Expr readFunction(SavedGraph& graph, SavedNotes& notes, const Node& node) {
  Expr expr = DefinitionReader(graph, notes).read(node);
  if (!expr->is<Function>()) {
    const std::vector<Ref<Var>> free = freeVars(expr);
    expr = makeFunction(Exprs(free.begin(), free.end()), expr);
  }
  if (const Diagnostics faults = checkWellFormed(expr); !faults.empty()) throw Error("{}", faults[0].message);
  return expr;
}

/// The values of a map by the names of its keys. TVM saves them in the order of their addresses.
std::map<std::string, const Node*> byName(SavedGraph& graph, const Node& holder, std::string_view field) {
  const Nodes entries = graph.items(holder, field);
  std::map<std::string, const Node*> values;
  for (size_t i = 0; i + 1 < entries.size(); i += 2)
    values[graph.text(*entries[i], "name_hint")] = entries[i + 1];
  return values;
}

Module readModule(SavedGraph& graph) {
  const auto notes = std::make_shared<SavedNotes>();
  const Node& root = graph.objects().root();
  Module module;
  module.source = notes;
  if (classOf(root) != "IRModule") {
    module.define("main", readFunction(graph, *notes, root));
    return module;
  }
  for (const auto& [name, type] : byName(graph, root, "type_definitions"))
    module.define(SavedTypes(graph).definition(*type));
  const std::map<std::string, const Node*> functions = byName(graph, root, "functions");
  for (const auto& [name, function] : functions) {
    if (classOf(*function) == "Function") module.define(name, readFunction(graph, *notes, *function));
  }
  if (module.globals().empty() && !functions.empty())
    throw Error("it holds a `{}`, and no function of Relay", functions.begin()->second->typeKey);
  module.attrs = dictionary(graph, root);
  return module;
}

void requireSavedObject(std::string_view json) {
  const auto hasKey = [&](std::string_view key) { return json.find(key) != std::string_view::npos; };
  if (hasKey("\"type_key\"")) return;
  throw Error("{}", hasKey("\"arg_nodes\"") ? "it is the graph of a compiled model, which holds no Relay"
                                            : "it is not what `tvm.ir.save_json` writes");
}

}  // namespace

std::string textOfSavedModule(std::string_view json) {
  requireSavedObject(json);
  SavedGraph graph(json, nullptr);
  try {
    return formatText(printModule(readModule(graph), {.types = true}));
  } catch (const ProgramError& error) {
    throw Error("it cannot be written as text: {}", error.diagnostics.at(0).message);
  }
}

}  // namespace baton::tvm
