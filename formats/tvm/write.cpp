#include "formats/tvm/write.h"

#include <algorithm>
#include <filesystem>

#include "core/ir/literals.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/passes/transforms.h"
#include "core/support/characters.h"
#include "core/text/printer.h"
#include "formats/onnx/verbatim/expand_calls.h"
#include "formats/tvm/calls.h"
#include "formats/tvm/declarations.h"
#include "formats/tvm/functions.h"
#include "formats/tvm/spelling.h"
#include "project/files.h"
#include "project/load.h"
#include "project/tensors/tensor_file.h"

namespace baton::tvm {
namespace {

/// The second line of the text, by which a later export knows that the `.params` beside it may be replaced.
constexpr std::string_view kMark =
    "// Exported by Baton for TVM 0.19, with its weights in the .params file of the same name.\n";

std::string whyUnwritable(const ExprNode& node, const Module& module) {
  if (const auto* constant = node.tryAs<Constant>(); constant && !constant->data->hasValue())
    return strFormat("`{}` has no value; give one with `--params`", constant->data->metaName());
  const auto* global = node.tryAs<Global>();
  if (!global || module.findFunction(global->name)) return "";
  return strFormat("`@{}` is not a Relay function, and TVM's text has no other kind", global->name);
}

void requireWritable(const Module& module) {
  Diagnostics errors;
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if (std::string reason = whyUnwritable(*node, module); !reason.empty())
        errors.push_back({.code = "cannot-export", .message = std::move(reason), .range = node->range()});
    }
  }
  sortByPlace(errors);
  if (!errors.empty()) throw ProgramError(std::move(errors));
}

void warnOfInputs(const Module& module, const NamedTensors& weights, const Redeclared& result,
                  Diagnostics& warnings) {
  for (const Expr& param : module.findFunction("main")->params()) {
    const std::string &name = param->as<Var>().name, &newName = result.parameterNames.at(name);
    if (weights.contains(name)) continue;
    if (newName != name) {
      warnings.push_back(
          {Severity::Warning, "differs-in-tvm",
           strFormat("TVM cannot read the name `{}`, so this input is called `{}`", name, newName),
           param->range()});
    }
    if (!param->type().isStatic()) {
      warnings.push_back(
          {.severity = Severity::Warning,
           .code = "differs-in-tvm",
           .message = strFormat("`{}` has open extents, which only TVM's virtual machine runs", name),
           .range = param->range(),
           .help = "fix them with `--shape` for `relay.build`"});
    }
  }
}

void warnOfReferences(const Module& module, Diagnostics& warnings) {
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if (!node->is<RefCreate>()) continue;
      warnings.push_back({.severity = Severity::Warning,
                          .code = "differs-in-tvm",
                          .message = "TVM compiles no references, so only its interpreter runs this program",
                          .range = node->range(),
                          .help = "use `relay.create_executor(\"debug\", module)`"});
      return;
    }
  }
}

std::optional<std::string> readableScalar(const Tensor& scalar) {
  const std::optional<std::string> literal = spellScalar(scalar);
  return literal ? readableNumber(*literal, /*isValue=*/true) : std::nullopt;
}

std::string print(const Module& original, const Redeclared& result) {
  const SourceInfo* source = original.source.get();
  PointerMap<std::string> formerNames;
  const std::span<const Expr> before = original.findFunction("main")->params(),
                              after = result.module.findFunction("main")->params();
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i]->as<Var>().name != after[i]->as<Var>().name)
      formerNames[after[i].get()] = before[i]->as<Var>().name;
  }
  // The `let`s are gone, so layers keep their names in comments. Baton finds an input by such a name too.
  const auto nameOf = [&](const ExprNode& node) {
    std::string name = formerNames.get(&node);
    if (name.empty() && source) name = source->origin(node);
    if (name.empty() && source && (node.is<Call>() || node.is<Apply>())) {
      name = source->bindingName(node);
      if (std::ranges::all_of(name, isDigit)) name.clear();
    }
    return name;
  };
  std::string text = printModule(result.module, {.literalOf = readableScalar, .originOf = nameOf});
  return text.insert(text.find('\n') + 1, kMark);
}

bool wasExported(const std::string& path) {
  if (std::error_code unreadable; !std::filesystem::is_regular_file(path, unreadable)) return false;
  const ByteReader file = mapFile(path);
  return file.rest().substr(0, 2 * kMark.size()).find(kMark.substr(0, kMark.size() - 1)) !=
         std::string_view::npos;
}

}  // namespace

WrittenProgram writeProgram(const Module& original, const NamedTensors& weights) {
  WrittenProgram written;
  Module module = passes::removeUnusedFunctions()(passes::bindEffects()(onnx::expandOnnx(original)));
  requireWritable(module);
  module = withTvmFunctions(module, weights);
  module = withTvmCalls(std::move(module), written.warnings);

  const Redeclared result = redeclareForTvm(module);
  for (const auto& [name, newName] : result.parameterNames) {
    if (const auto found = weights.find(name); found != weights.end())
      written.weights[newName] = found->second;
  }
  warnOfInputs(module, weights, result, written.warnings);
  warnOfReferences(module, written.warnings);
  sortByPlace(written.warnings);
  written.text = print(module, result);
  return written;
}

void saveProgram(const std::string& path, const WrittenProgram& program, Outputs outputs) {
  const std::string weightsPath = std::filesystem::path(path).replace_extension(".params").string();
  outputs.claim(path, FileFormat::Relay);
  outputs.claimIf(
      weightsPath, FileFormat::TvmParams, [&] { return wasExported(path); }, "Baton did not write");
  AtomicFile textFile(path), weightsFile(weightsPath);
  textFile.write(program.text);
  writeTensors(weightsFile, program.weights);
  commitTogether(weightsFile, textFile);
}

}  // namespace baton::tvm
