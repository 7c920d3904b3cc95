// `baton stats`: parameters, operations and activation memory by layer.
#include <nlohmann/json.hpp>

#include "cli/sources.h"
#include "core/ir/source_info.h"
#include "core/passes/given_sizes.h"
#include "core/passes/model_statistics.h"
#include "core/support/table.h"
#include "formats/onnx/verbatim/expand_calls.h"
#include "project/files.h"
#include "project/json_text.h"
#include "project/model_files.h"
#include "project/weights.h"

namespace baton::cli::commands {
namespace {

using Json = nlohmann::ordered_json;

std::set<std::string> inputNames(const Arguments& arguments, const Program& program,
                                 const Function& function) {
  std::set<std::string> known;
  for (const Expr& param : function.params()) known.insert(param->as<Var>().name);
  const std::vector<std::string> given = arguments.list("--input");
  for (const std::string& name : given) {
    if (!known.contains(name)) throw Error("--input: the function has no parameter `%{}`", name);
  }
  if (!given.empty()) return {given.begin(), given.end()};
  const std::string weights = isModel(program) ? weightsOf(program.file->name(), *program.config) : "";
  if (weights.empty()) return likelyInputs(function);
  for (const auto& entry : readWeightsFile(weights)) known.erase(entry.first);
  return known;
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

bool hasNames(Extent formula) { return !formula.isConstant() && !formula.isUnknown(); }

/// A count's formula if it has one. If not, open extents count as 1.
std::string amountText(double count, Extent formula, std::string_view unit = "") {
  if (!hasNames(formula)) return quantityText(count, unit);
  if (unit.empty()) return formula.str();
  return formula.kind() == Extent::Kind::Sum ? strFormat("({}) {}", formula, unit)
                                             : strFormat("{} {}", formula, unit);
}

const std::string& deviceName(const Program& program, const std::string& device) {
  return device.empty() ? program.config->target : device;
}

std::string deviceTable(const Program& program, const FunctionStatistics& all) {
  TableRows rows{{"Device", "Layers", "Parameters", "Weights", "Multiply-adds", "Operations"}};
  for (const auto& [device, totals] : all.devices) {
    rows.push_back({deviceName(program, device), std::to_string(totals.layerCount),
                    quantityText(totals.parameters), quantityText(totals.parameterBytes, "B"),
                    amountText(totals.cost.multiplyAdds, totals.cost.multiplyAddsFormula),
                    amountText(totals.cost.operations, totals.cost.operationsFormula)});
  }
  return alignedTable(rows, 1);
}

std::string peakText(const Program& program, const MemoryPeak& peak) {
  const std::string amount = amountText(peak.bytes, peak.formula, "B");
  if (!peak.layer) return amount;
  const std::string name = layerName(program, *peak.layer), operation = operationName(*peak.layer);
  return strFormat("{}, at {} on line {}", amount,
                   name.empty() ? operation : strFormat("{} ({})", name, operation),
                   lineOf(program, *peak.layer));
}

std::string asText(const Program& program, const FunctionStatistics& all,
                   const std::set<std::string>& inputs) {
  const auto cell = [](double count, Extent formula = 0, std::string_view unit = "") {
    return count > 0 ? amountText(count, formula, unit) : "";
  };
  TableRows rows{{"Line", "Layer", "Operator", "Device", "Result", "Parameters", "Multiply-adds",
                  "Operations", "Activation"}};
  for (const LayerStatistics& layer : all.layers) {
    rows.push_back({std::to_string(lineOf(program, *layer.node)), layerName(program, *layer.node),
                    layer.operation, deviceName(program, layer.device), resultText(layer.node->type()),
                    cell(layer.parameters),
                    layer.cost ? cell(layer.cost->multiplyAdds, layer.cost->multiplyAddsFormula) : "?",
                    layer.cost ? cell(layer.cost->operations, layer.cost->operationsFormula) : "?",
                    cell(layer.activationBytes, layer.activationFormula, "B")});
  }
  const std::string multiplyAdds = amountText(all.cost.multiplyAdds, all.cost.multiplyAddsFormula);
  const std::string operations = amountText(all.cost.operations, all.cost.operationsFormula);
  const std::string activation = amountText(all.activationBytes, all.activationFormula, "B");
  // A sum of formulas would make the columns too wide for the layers.
  const bool hasFormulas = hasNames(all.cost.operationsFormula) || hasNames(all.activationFormula);
  std::string totals;
  if (hasFormulas) {
    rows.push_back({"", "Total", "", "", "", quantityText(all.parameters), "", "", ""});
    totals = strFormat("Multiply-adds: {}\nOperations: {}\nActivations: {}\n", multiplyAdds, operations,
                       activation);
  } else {
    rows.push_back(
        {"", "Total", "", "", "", quantityText(all.parameters), multiplyAdds, operations, activation});
  }
  // With everything on the host, the devices' table would only repeat the totals.
  const bool offloads = all.devices.size() > all.devices.count("");
  const bool isGuessed =
      !all.cost.isExact && (all.cost.operationsFormula.isUnknown() || all.activationFormula.isUnknown() ||
                            all.peak.formula.isUnknown());
  return alignedTable(rows, 5) + (offloads ? "\n" + deviceTable(program, all) : "") +
         strFormat("\n{}Inputs: {}\nWeights: {}\nPeak activation memory: {}\n{}", totals, join(inputs),
                   quantityText(all.parameterBytes, "B"), peakText(program, all.peak),
                   isGuessed ? "Outside formulas, open extents count as 1, and a `?` as nothing. `--shape` "
                               "gives them sizes.\n"
                             : "");
}

/// For a layer, a device or the whole function.
Json countsOf(const auto& part) {
  const std::optional<Cost> cost = part.cost;
  const auto whole = [](double count) {
    return count < 0x1p63 ? Json(static_cast<int64_t>(count)) : Json(count);
  };
  Json counts{{"parameters", whole(part.parameters)},
              {"parameter_bytes", whole(part.parameterBytes)},
              {"multiply_adds", cost ? whole(cost->multiplyAdds) : Json()},
              {"operations", cost ? whole(cost->operations) : Json()},
              {"activation_bytes", whole(part.activationBytes)},
              {"exact", cost && cost->isExact}};
  if (cost && hasNames(cost->multiplyAddsFormula))
    counts["multiply_adds_formula"] = cost->multiplyAddsFormula.str();
  if (cost && hasNames(cost->operationsFormula)) counts["operations_formula"] = cost->operationsFormula.str();
  if (hasNames(part.activationFormula)) counts["activation_bytes_formula"] = part.activationFormula.str();
  return counts;
}

Json placeOf(const Program& program, const ExprNode& layer) {
  return {{"line", lineOf(program, layer)},
          {"name", layerName(program, layer)},
          {"operator", operationName(layer)}};
}

std::string asJson(const Program& program, const FunctionStatistics& all) {
  Json report = countsOf(all);
  report["peak_activation_bytes"] = all.peak.bytes;
  if (hasNames(all.peak.formula)) report["peak_activation_bytes_formula"] = all.peak.formula.str();
  report["peak_layer"] = all.peak.layer ? placeOf(program, *all.peak.layer) : Json();
  report["devices"] = Json::object();
  for (const auto& [device, totals] : all.devices) {
    Json& entry = report["devices"][deviceName(program, device)] = {{"layers", totals.layerCount}};
    entry.update(countsOf(totals));
  }
  report["layers"] = Json::array();
  for (const LayerStatistics& layer : all.layers) {
    Json row = placeOf(program, *layer.node);
    row["device"] = deviceName(program, layer.device);
    row["type"] = layer.node->type().str();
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
  const std::set<std::string> inputs = inputNames(arguments, program, *program.module.findFunction(name));
  GivenSizes sizes;
  for (const std::string& written : arguments.all("--shape")) addGivenSize(sizes, written);
  const FunctionStatistics all =
      passes::modelStatistics(onnx::expandOnnx(withGivenSizes(program.module, name, sizes)), name, inputs);
  writeStandardOutput(arguments.text("--output-format") == "json" ? asJson(program, all)
                                                                  : asText(program, all, inputs));
  return kSuccess;
}

}  // namespace

Command stats_command() {
  return {"stats", "List a program's parameters, operations and activation memory by layer and by device.",
          fileOptions(
              {{"--function", "The function to describe (default: main).", "NAME"},
               {.names = "--input",
                .help = "The parameters that are inputs, not weights (default: the first, and any with an "
                        "open extent).",
                .value = "A,B",
                .repeated = true},
               {.names = "--shape",
                .help = "Assume this shape for an input (input=1,3,?,224), or size for a name (batch=8).",
                .value = "NAME=EXTENTS",
                .repeated = true},
               {"--output-format", "How to print the table.", "FORMAT", {"text", "json"}}}),
          stats};
}

}  // namespace baton::cli::commands
