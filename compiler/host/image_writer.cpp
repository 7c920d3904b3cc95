#include "compiler/host/image_writer.h"

#include "core/support/error.h"

namespace baton::gpu {
namespace {

template <class Row>
std::string bytesOf(const std::vector<Row>& rows) {
  return {reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(Row)};
}

}  // namespace

void ImageWriter::addStep(const Entry& entry, const std::vector<BatonImageArgument>& arguments) {
  BATON_CHECK(arguments.size() <= kBatonMostArguments, "a kernel with many arguments stays on the host");
  steps_.push_back({.name = addText(entry.name),
                    .blocks = {entry.blocks[0], entry.blocks[1]},
                    .threads = entry.threads,
                    .shared_bytes = entry.sharedBytes,
                    .clustered = uses(entry.body, Primitive::ClusterBarrier),
                    .overlaps = uses(entry.body, Primitive::AwaitInputs),
                    .first_argument = std::ssize(arguments_),
                    .argument_count = std::ssize(arguments)});
  arguments_.insert(arguments_.end(), arguments.begin(), arguments.end());
}

int32_t ImageWriter::closeKernel(const CheckTable& table) {
  const int64_t first = kernels_.empty() ? 0 : kernels_.back().first_step + kernels_.back().step_count;
  kernels_.push_back(
      {.first_step = first, .step_count = std::ssize(steps_) - first, .has_checks = !table.checks.empty()});
  return static_cast<int32_t>(kernels_.size()) - 1;
}

int64_t ImageWriter::addText(const std::string& text) {
  const int64_t start = std::ssize(text_);
  text_.append(text).push_back('\0');
  return start;
}

std::string ImageWriter::finish(const std::vector<std::string>& modules, int architecture) {
  std::vector<BatonImageModule> table;
  for (const std::string& module : modules) table.push_back({addText(module)});
  for (size_t i = 0; i < steps_.size(); ++i) steps_[i].module = static_cast<int64_t>(i % modules.size());
  const std::vector<BatonImageHeader> header = {
      {std::ssize(kernels_), std::ssize(steps_), std::ssize(arguments_), std::ssize(table), architecture}};
  return bytesOf(header) + bytesOf(kernels_) + bytesOf(steps_) + bytesOf(arguments_) + bytesOf(table) + text_;
}

}  // namespace baton::gpu
