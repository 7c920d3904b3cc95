#include "project/save_program.h"

#include <algorithm>
#include <filesystem>

#include "core/support/characters.h"
#include "project/files.h"
#include "project/tensors/formats.h"
#include "project/tensors/tensor_file.h"

namespace baton {
namespace {

namespace fs = std::filesystem;

/// The key in the weights' metadata.
constexpr const char* kTextChecksum = "baton.text_checksum";

/// FNV-1a. It passes over carriage returns and a byte order mark, which Git and editors add unasked.
std::string checksumOf(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : text.substr(markLength(text))) {
    if (byte != '\r') hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  }
  return strFormat("{:016x}", hash);
}

/// Empty if there are no weights, or they came from elsewhere.
std::string recordedChecksum(const std::string& weightsPath) {
  if (std::error_code unreadable; !fs::is_regular_file(weightsPath, unreadable)) return "";
  try {
    return readSafetensorsMetadata(mapFile(weightsPath))[kTextChecksum];
  } catch (const Error&) {
    return "";
  }
}

bool holdsOnly(const std::string& path, const NamedTensors& weights) {
  try {
    const NamedTensors stored = readTensorFile(path, TensorAlignment::Any);
    return std::all_of(stored.begin(), stored.end(), [&](const auto& entry) {
      const auto kept = weights.find(entry.first);
      return kept != weights.end() && kept->second.sameContents(entry.second);
    });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void saveProgram(const std::string& path, std::string_view text, const NamedTensors& weights,
                 Outputs outputs) {
  if (std::error_code unreadable; fs::is_other(path, unreadable))
    throw Error("cannot write to `{}`: the weights go beside the text, so name a file", path);
  const std::string weightsPath = fs::path(path).replace_extension(".safetensors").string();
  const std::string checksum = checksumOf(text), recorded = recordedChecksum(weightsPath);
  const auto isUnedited = [&] {
    const std::string found = checksumOf(mapFile(path).rest());
    return found == recorded || found == checksum;
  };
  const auto claimBoth = [&](Outputs claims) {
    claims.claimIf(path, FileFormat::Relay, isUnedited, "may hold a person's edits");
    // Published models often have a framework's own `model.safetensors` beside `model.onnx`.
    claims.claimIf(
        weightsPath, FileFormat::Tensors,
        [&] { return !recorded.empty() || holdsOnly(weightsPath, weights); }, "holds other tensors");
  };
  claimBoth(outputs);
  AtomicFile textFile(path), weightsFile(weightsPath);
  textFile.write(text);
  writeTensors(weightsFile, weights, {{kTextChecksum, checksum}});
  // Large weights take long enough for someone to save the text meanwhile.
  claimBoth(std::move(outputs));
  commitTogether(weightsFile, textFile);
}

}  // namespace baton
