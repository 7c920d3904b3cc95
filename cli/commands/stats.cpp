// `baton stats`: parameters, operations and activation memory by layer.
#include <nlohmann/json.hpp>

#include "cli/sources.h"
#include "compiler/inspect/table.h"
#include "core/analysis/statistics.h"
#include "core/ir/source_info.h"
#include "core/passes/transforms.h"
#include "project/files.h"
#include "project/json_text.h"

namespace baton::cli::commands {
namespace {

using Json = nlohmann::ordered_json;

/// Dumps do not tell weights from inputs, but importers put the input first.
std::set<std::string> inputNames(const Arguments& arguments, const Function& function) {
  std::set<std::string> known;
  for (const Expr& param : function.params()) known.insert(param->as<Var>().name);
  const std::vector<std::string> given = arguments.list("--input");
  for (const std::string& name : given) {
    if (!known.contains(name)) throw Error("--input: the function has no parameter `%{}`", name);
  }
  if (!given.empty() || known.empty()) return {given.begin(), given.end()};
  std::set<std::string> inputs{function.param(0).name};
  const Type first = function.param(0).type();
  for (const Expr& param : function.params()) {
    if (!param->type().isStatic() || (param->type() == first && first.isTensor() && first.dtype() == kInt64))
      inputs.insert(param->as<Var>().name);
  }
  return inputs;
}

std::string layerName(const Program& program, const ExprNode& node) {
  const std::string origin = program.module.source->origin(node);
  if (!origin.empty()) return origin;
  const std::string binding = program.module.source->bindingName(node);
  return binding.empty() ? "" : "%" + binding;
}

uint32_t lineOf(const Program& program, const ExprNode& node) {
  return node.range().known() ? program.file->lineOf(node.range().begin) : 0;
}

std::string resultText(Type type) {
  return type.isTensor()  ? strFormat("{} {}", shapeText(type.shape()), type.dtype())
         : type.isTuple() ? counted(static_cast<int64_t>(type.parts().size()), "value")
                          : type.str();
}

std::string asText(const Program& program, const FunctionStatistics& all,
                   const std::set<std::string>& inputs) {
  const auto cell = [](double count, std::string_view unit = "") {
    return count > 0 ? quantityText(count, unit) : "";
  };
  TableRows rows{
      {"Line", "Layer", "Operator", "Result", "Parameters", "Multiply-adds", "Operations", "Activation"}};
  for (const LayerStatistics& layer : all.layers) {
    rows.push_back({std::to_string(lineOf(program, *layer.node)), layerName(program, *layer.node),
                    layer.operation, resultText(layer.node->type()), cell(layer.parameters),
                    layer.cost ? cell(layer.cost->multiplyAdds) : "?",
                    layer.cost ? cell(layer.cost->operations) : "?", cell(layer.activationBytes, "B")});
  }
  rows.push_back({"", "Total", "", "", quantityText(all.parameters), quantityText(all.cost.multiplyAdds),
                  quantityText(all.cost.operations), quantityText(all.activationBytes, "B")});
  return alignedTable(rows, 4) +
         strFormat("\nInputs: {}\nWeights: {}\nPeak activation memory, without fusion: {}\n{}", join(inputs),
                   quantityText(all.parameterBytes, "B"), quantityText(all.peakActivationBytes, "B"),
                   all.cost.isExact
                       ? ""
                       : "Extents that are known only at run time count as 1, and a `?` as nothing.\n");
}

/// For a layer, or for the whole function.
Json countsOf(const auto& part) {
  const std::optional<Cost> cost = part.cost;
  const auto whole = [](double count) {
    return count < 0x1p63 ? Json(static_cast<int64_t>(count)) : Json(count);
  };
  return {{"parameters", whole(part.parameters)},
          {"parameter_bytes", whole(part.parameterBytes)},
          {"multiply_adds", cost ? whole(cost->multiplyAdds) : Json()},
          {"operations", cost ? whole(cost->operations) : Json()},
          {"activation_bytes", whole(part.activationBytes)},
          {"exact", cost && cost->isExact}};
}

std::string asJson(const Program& program, const FunctionStatistics& all) {
  Json report = countsOf(all);
  report["peak_activation_bytes"] = all.peakActivationBytes;
  report["layers"] = Json::array();
  for (const LayerStatistics& layer : all.layers) {
    Json row{{"line", lineOf(program, *layer.node)},
             {"name", layerName(program, *layer.node)},
             {"operator", layer.operation},
             {"type", layer.node->type().str()}};
    row.update(countsOf(layer));
    report["layers"].push_back(std::move(row));
  }
  return jsonText(report, 2) + "\n";
}

int stats(const Arguments& arguments) {
  const Program program = loadFile(arguments);
  const std::string name = arguments.text("--function", "main");
  if (!program.module.findFunction(name))
    throw Error("`{}` has no Relay function `@{}`", program.file->name(), name);
  // The layers of a fused or offloaded function count as the caller's own.
  const Module module =
      passes::inlineCalls(/*opensSealed=*/true)(passes::toGraphNormalForm()(program.module));
  const Function& function = *module.findFunction(name);
  const std::set<std::string> inputs = inputNames(arguments, function);
  const FunctionStatistics all = statisticsOf(function, module, inputs);
  writeStandardOutput(arguments.text("--output-format") == "json" ? asJson(program, all)
                                                                  : asText(program, all, inputs));
  return kSuccess;
}

}  // namespace

Command stats_command() {
  return {
      "stats", "Table a program's parameters, operations and activation memory by layer.",
      fileOptions(
          {{"--function", "The function to describe (default: main).", "NAME"},
           {.names = "--input",
            .help = "The parameters that are inputs, not weights (default: the first, and any with a `?`).",
            .value = "A,B",
            .repeated = true},
           {"--output-format", "How to print the table.", "FORMAT", {"text", "json"}}}),
      stats};
}

}  // namespace baton::cli::commands
