#include "lsp/graph/graph_page.h"

#include <filesystem>
#include <set>

#include "core/ir/source_info.h"
#include "lsp/graph/data_flow.h"
#include "lsp/protocol/json.h"

namespace baton::lsp {
namespace {

constexpr char kPage[] =
#include "graph_page.inc"
    ;
constexpr std::string_view kDataSlot = "{{graph}}";
constexpr size_t kMaxLineBytes = 400;

std::string shortType(Type type) {
  if (!type || type.is(TypeKind::Unknown)) return "?";
  if (type.isTensor() && type.rank() > 0) return strFormat("{} {}", shapeText(type.shape()), type.dtype());
  if (!type.isTuple()) return type.str();
  std::vector<std::string> fields;
  for (const Type field : type.parts()) fields.push_back(shortType(field));
  return '(' + join(fields) + ')';
}

JsonText encodeNodes(const Program& program, Symbol function, const std::set<uint32_t>& faultyLines) {
  const SourceInfo& source = *program.module.source;
  return JsonText::array(dataFlowOf(program.module, function), [&](const FlowNode& box) {
    const std::string name = box.node->is<Var>() ? "" : source.bindingName(*box.node);
    const uint32_t line = program.file->lineOf(box.node->range().begin);
    return JsonText::object({{"kind", box.kind},
                             {"label", box.label},
                             {"name", name.empty() ? name : '%' + name},
                             {"type", shortType(box.node->type())},
                             {"origin", source.origin(*box.node)},
                             {"line", line},
                             {"faulty", faultyLines.contains(line)},
                             {"inputs", JsonText::array(box.inputs, [](uint32_t input) { return input; })}});
  });
}

JsonText encodeFunctions(const Program& program) {
  std::set<uint32_t> faultyLines;
  for (const Diagnostic& diagnostic : program.diagnostics) {
    if (diagnostic.severity == Severity::Error)
      faultyLines.insert(program.file->lineOf(diagnostic.range.begin));
  }
  JsonText functions = JsonText::array({});
  for (const GlobalDef& global : program.module.globals()) {
    if (!global.function->is<Function>()) continue;
    functions.push(JsonText::object(
        {{"name", '@' + global.name.str()}, {"nodes", encodeNodes(program, global.name, faultyLines)}}));
  }
  return functions;
}

/// The start of each line before the metadata.
JsonText encodeLines(const Program& program) {
  JsonText lines = JsonText::array({});
  const uint32_t count = program.syntax ? program.file->lineOf(program.syntax->text().size()) : 0;
  for (uint32_t number = 1; number <= count; ++number)
    lines.push(program.file->text(program.file->line(number)).substr(0, kMaxLineBytes));
  return lines;
}

}  // namespace

std::string graphPage(const Program& program) {
  const JsonText data =
      JsonText::object({{"file", std::filesystem::path(program.file->name()).filename().string()},
                        {"lines", encodeLines(program)},
                        {"functions", encodeFunctions(program)}});
  const std::string_view layout(kPage, sizeof kPage - 1);
  const size_t slot = layout.find(kDataSlot);
  std::string page(layout.substr(0, slot));
  for (const char letter : data.str()) {
    // Without a `<`, no name can end the script element that holds the data.
    letter == '<' ? page.append("\\u003c") : page.append(1, letter);
  }
  return page.append(layout.substr(slot + kDataSlot.size()));
}

}  // namespace baton::lsp
