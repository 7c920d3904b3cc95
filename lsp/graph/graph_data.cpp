#include "lsp/graph/graph_data.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/ir/source_info.h"
#include "core/text/printer.h"
#include "lsp/features/describe.h"
#include "lsp/features/diagnostics.h"
#include "lsp/graph/data_flow.h"
#include "lsp/graph/weight_values.h"

namespace baton::lsp {
namespace {

constexpr size_t kMaxLineBytes = 400;

std::string shortType(Type type) {
  if (!type || type.is(TypeKind::Unknown)) return "?";
  if (type.isTensor() && type.rank() > 0) return strFormat("{} {}", shapeText(type.shape()), type.dtype());
  if (!type.isTuple()) return type.str();
  std::vector<std::string> fields;
  for (const Type field : type.parts()) fields.push_back(shortType(field));
  return '(' + join(fields) + ')';
}

/// The start of each line before the metadata.
JsonText encodeLines(const Program& program) {
  JsonText lines = JsonText::array({});
  const uint32_t count = program.syntax ? program.file->lineOf(program.syntax->text().size()) : 0;
  for (uint32_t number = 1; number <= count; ++number)
    lines.push(program.file->text(program.file->line(number)).substr(0, kMaxLineBytes));
  return lines;
}

JsonText unlessEmpty(const std::string& text) { return onlyIf(!text.empty(), text); }

JsonText encodeAttributes(const Attrs& attributes) {
  if (attributes.empty()) return {};
  JsonText all = JsonText::object({});
  for (const Attr& attribute : attributes)
    all.insert(attribute.name.str(), printAttrValue(attribute.value).substr(0, kMaxLineBytes));
  return all;
}

JsonText encodeOperator(const OpDef& op) {
  JsonText defaults = JsonText::object({});
  for (const AttrSpec& attribute : op.attrs) {
    if (attribute.fallback && !attribute.fallback->isNone())
      defaults.insert(attribute.name, printAttrValue(*attribute.fallback));
  }
  return JsonText::object(
      {{"doc", plainText(op.doc)},
       {"arguments", JsonText::array(op.args, [](const ArgSpec& each) { return each.name; })},
       {"defaults", defaults}});
}

class GraphEncoder {
 public:
  GraphEncoder(const Program& program, const GraphOptions& options)
      : program_(program),
        options_(options),
        measured_(options.measurements ? *options.measurements : unmeasured_),
        weights_(program, options.weightsPath) {
    for (const Diagnostics* found : {&program.diagnostics, &measured_.errors}) {
      for (const Diagnostic& diagnostic : *found) {
        if (diagnostic.severity == Severity::Error) addError(diagnostic);
      }
    }
    for (LineTime& time : measured_.lineTimes()) unplacedTimes_.emplace(time.line + 1, std::move(time));
  }

  JsonText encode() {
    JsonText functions = JsonText::array({});
    for (const GlobalDef& global : program_.module.globals()) {
      if (global.function->is<Function>()) functions.push(encodeFunction(global));
    }
    JsonText operators = JsonText::object({});
    for (const auto& [name, op] : operators_) operators.insert(name, encodeOperator(*op));
    return JsonText::object({{"file", std::filesystem::path(program_.file->name()).filename().string()},
                             {"start", '@' + options_.function},
                             {"lines", encodeLines(program_)},
                             {"operators", operators},
                             {"functions", functions}});
  }

 private:
  uint32_t lineOf(uint32_t offset) const { return program_.file->lineOf(offset); }

  void addError(const Diagnostic& error) {
    const auto [first, last] = errors_.equal_range(error.range.begin);
    const auto repeats = [&](const auto& known) { return isSameFault(*known.second, error); };
    if (std::none_of(first, last, repeats)) errors_.emplace(error.range.begin, &error);
  }

  JsonText encodeFunction(const GlobalDef& global) {
    const std::vector<FlowNode> boxes = dataFlowOf(program_.module, global.name);
    const std::vector<std::string> errors = errorsOf(boxes);
    JsonText nodes = JsonText::array({});
    for (size_t at = 0; at < boxes.size(); ++at) nodes.push(encodeNode(boxes[at], errors[at]));
    const AttrValue* compiler = global.function->as<Function>().attrs.find("Compiler");
    return JsonText::object({{"name", '@' + global.name.str()},
                             {"compiler", compiler ? JsonText(compiler->text()) : JsonText()},
                             {"nodes", nodes}});
  }

  /// Each error goes to the narrowest box whose text holds it, or else to one that starts on its line.
  std::vector<std::string> errorsOf(const std::vector<FlowNode>& boxes) const {
    std::vector<std::string> messages(boxes.size());
    if (errors_.empty()) return messages;
    std::map<const Diagnostic*, std::pair<uint32_t, size_t>> widthAndBox;
    const auto claim = [&](SourceRange range, uint32_t width, size_t box) {
      for (auto error = errors_.lower_bound(range.begin); error != errors_.end() && error->first < range.end;
           ++error) {
        auto& best = widthAndBox.try_emplace(error->second, width, box).first->second;
        if (width <= best.first) best = {width, box};
      }
    };
    for (size_t at = 0; at < boxes.size(); ++at) {
      for (const ExprNode* written : {boxes[at].node, static_cast<const ExprNode*>(boxes[at].callee)}) {
        if (written) claim(written->range(), written->range().end - written->range().begin, at);
      }
      if (boxes[at].node->range().known())
        claim(program_.file->line(lineOf(boxes[at].node->range().begin)), UINT32_MAX, at);
    }
    for (const auto& [error, owner] : widthAndBox) {
      std::string& message = messages[owner.second];
      message += (message.empty() ? "" : "\n") + error->message;
    }
    return messages;
  }

  JsonText encodeNode(const FlowNode& box, const std::string& errors) {
    const ExprNode& node = *box.node;
    const SourceInfo& source = *program_.module.source;
    const std::string name = node.is<Var>() ? "" : source.bindingName(node);
    const uint32_t line = lineOf(node.range().begin);
    const bool isLeaf = node.children().empty();
    JsonText encoded = JsonText::object({
        {"kind", weights_.isStored(node) ? "weight" : box.kind},
        {"label", box.label},
        {"name", name.empty() ? name : '%' + name},
        {"type", shortType(node.type())},
        {"origin", source.origin(node)},
        {"line", line},
        {"lastLine", std::max(line, lineOf(node.range().end))},
        {"faulty", !errors.empty()},
        {"errors", unlessEmpty(errors)},
        {"values", unlessEmpty(isLeaf && options_.readsWeights ? weights_.describe(node) : "")},
        {"lastRun", unlessEmpty(lastRunOf(node))},
        {"inputs", JsonText::array(box.inputs, [](uint32_t input) { return input; })},
    });
    if (box.kind != "call") return encoded;
    addCallFacts(box, encoded);
    addTime(line, encoded);
    return encoded;
  }

  std::string lastRunOf(const ExprNode& node) const {
    const auto found = measured_.values.find(node.range().begin);
    if (found == measured_.values.end()) return "";
    return describeValues(found->second) + (measured_.valuesAreFromRandomInputs ? " (random inputs)" : "");
  }

  void addCallFacts(const FlowNode& box, JsonText& encoded) {
    encoded.insert("family", familyOf(box));
    const Call* call = box.node->tryAs<Call>();
    if (call) operators_.emplace(call->op->name, call->op);
    const JsonText attributes = call         ? encodeAttributes(call->attrs)
                                : box.callee ? encodeAttributes(box.callee->attrs)
                                             : JsonText();
    if (!attributes.isNull()) encoded.insert("attributes", attributes);
    if (const AttrValue* compiler = box.callee ? box.callee->attrs.find("Compiler") : nullptr)
      encoded.insert("compiler", compiler->text());
  }

  /// A line's time goes to the first call on it, so that sums over boxes count it once.
  void addTime(uint32_t line, JsonText& encoded) {
    if (const auto time = unplacedTimes_.extract(line)) {
      encoded.insert("milliseconds", JsonText::real(time.mapped().milliseconds));
    } else if (const auto kernel = measured_.kernels.find(line - 1); kernel != measured_.kernels.end()) {
      encoded.insert("timedWithLine", kernel->second.mainLine + 1);
    }
  }

  const Program& program_;
  const GraphOptions& options_;
  const Measurements unmeasured_;
  const Measurements& measured_;
  const WeightValues weights_;
  /// By the offset at which each starts.
  std::multimap<uint32_t, const Diagnostic*> errors_;
  /// By line, counted from 1.
  std::map<uint32_t, LineTime> unplacedTimes_;
  std::map<std::string_view, const OpDef*> operators_;
};

}  // namespace

JsonText graphData(const Program& program, const GraphOptions& options) {
  return GraphEncoder(program, options).encode();
}

}  // namespace baton::lsp
