// libFuzzer's entry points. The variable BATON_FUZZ_TARGET names the target.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "baton_parts.h"
#include "core/support/error.h"
#include "formats/formats.h"
#include "tests/fuzz/number_mutator.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {
namespace {

struct Target {
  void (*run)(std::string_view);
  /// How many of eight mutations change only a number, which leaves a text readable.
  unsigned numberShare = 1;
};

/// Targets that share a function differ in their seeds.
Target findTarget() {
  const std::map<std::string_view, Target> targets = {
      {"text", {checkText}},         {"metadata", {checkText}},          {"lint", {lintText}},
      {"params", {readTensors}},     {"numpy", {readTensors}},           {"safetensors", {readTensors}},
      {"onnx", {importOnnxModel}},   {"verbatim", {openAndSaveOnnx}},    {"export", {exportOnnx, 6}},
      {"tvm", {exportForTvm, 6}},    {"tflite", {importTfliteModel, 0}}, {"json", {importSavedJson, 5}},
      {"archive", {importArchive}},  {"lsp", {serveMessages}},           {"editor", {serveDocument}},
#if BATON_HAS_COMPILER
      {"compile", {compileText, 7}},
#endif
  };
  installFormats();
  const char* name = std::getenv("BATON_FUZZ_TARGET");
  if (const auto found = targets.find(name ? name : ""); found != targets.end()) return found->second;
  std::fputs("error: set BATON_FUZZ_TARGET to a target of docs/fuzzing.md\n", stderr);
  std::exit(2);
}

const Target& chosenTarget() {
  static const Target target = findTarget();
  return target;
}

}  // namespace
}  // namespace baton::fuzz

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const bool changesNumber = random() % 8 < baton::fuzz::chosenTarget().numberShare;
  const auto changed = changesNumber ? baton::fuzz::withOtherNumber(text, random) : std::nullopt;
  if (!changed || changed->size() > room) return LLVMFuzzerMutate(data, size, room);
  return changed->copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    baton::fuzz::chosenTarget().run({reinterpret_cast<const char*>(data), size});
  } catch (const baton::Error&) {
    // A refusal is a right answer to bad input.
  } catch (const baton::ProgramError&) {
  }
  return 0;
}
