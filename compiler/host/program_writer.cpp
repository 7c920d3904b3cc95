#include "compiler/host/program_writer.h"

#include <cstring>

#include "core/support/error.h"

namespace baton {

ProgramWriter::ProgramWriter(const SourceFile* source) : source_(source), block_(sizeof(BatonProgram), '\0') {
  // A library travels, and should not tell where it was built.
  const std::string path = source ? source->name() : "";
  header.source_name = text(path.substr(path.rfind('/') + 1));
  sites.push_back({.kernel = -1});
}

uint32_t ProgramWriter::append(const void* data, size_t bytes, size_t alignment) {
  const size_t offset = (block_.size() + alignment - 1) / alignment * alignment;
  if (offset + bytes > INT32_MAX)
    throw Error("the compiled program is larger than 2 GiB without its weights");
  block_.resize(offset);
  if (bytes) block_.append(static_cast<const char*>(data), bytes);
  return offset;
}

BatonText ProgramWriter::text(const std::string& text) {
  const auto [found, isNew] = texts_.try_emplace(text);
  if (isNew) found->second = append(text.c_str(), text.size() + 1, 1);
  return found->second;
}

BatonTensorType ProgramWriter::tensorType(DType dtype, const Shape& dims, const std::string& name) {
  const auto [found, isNew] = shapes_.try_emplace(dims);
  if (isNew) found->second = list(dims);
  return {toDlpack(dtype), text(name), found->second};
}

BatonPlace ProgramWriter::place(SourceRange range) const {
  if (!source_ || !range.known() || range.begin > range.end || range.end > source_->text().size()) return {};
  const LineColumn start = source_->locate(range.begin);
  return {start.line, start.column, range.begin, range.end};
}

uint32_t ProgramWriter::addSite(SourceRange range, int32_t kernel, const std::vector<uint32_t>& lines) {
  const BatonPlace where = place(range);
  if (!where.line && kernel < 0) return 0;
  const bool usesOwnLine = lines.empty() && kernel >= 0 && where.line;
  sites.push_back(
      {.place = where, .kernel = kernel, .lines = list(usesOwnLine ? std::vector{where.line} : lines)});
  return sites.size() - 1;
}

int32_t ProgramWriter::addConstant(Type type, int64_t offset) {
  constants.push_back({tensorType(type.dtype(), type.shape()), offset});
  constantTypes_.push_back(type);
  return static_cast<int32_t>(constants.size() - 1);
}

std::vector<uint64_t> ProgramWriter::finish() {
  header.entries = list(entries);
  header.functions = list(functions);
  header.constants = list(constants);
  header.kernels = list(kernels);
  header.sites = list(sites);
  header.plans = list(plans);
  header.weight_bytes = weights.bytes();
  std::memcpy(block_.data(), &header, sizeof header);
  std::vector<uint64_t> words((block_.size() + 7) / 8);
  std::memcpy(words.data(), block_.data(), block_.size());
  return words;
}

}  // namespace baton
