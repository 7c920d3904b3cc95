#include "compiler/host/image_writer.h"

#include "core/support/error.h"

namespace baton::gpu {
namespace {

template <class Row>
std::string bytesOf(const std::vector<Row>& rows) {
  return {reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(Row)};
}

}  // namespace

void ImageWriter::addStep(const Entry& entry, int64_t blocksTerm,
                          const std::vector<BatonImageArgument>& arguments) {
  BATON_CHECK(arguments.size() <= kBatonMostArguments, "a kernel with many arguments stays on the host");
  steps_.push_back({.name = addText(entry.name),
                    .blocks_term = blocksTerm,
                    .splits = entry.splits,
                    .threads = entry.threads,
                    .shared_bytes = entry.sharedBytes,
                    .clustered = uses(entry.body, Primitive::ClusterBarrier),
                    .overlaps = uses(entry.body, Primitive::AwaitInputs),
                    .first_argument = std::ssize(arguments_),
                    .argument_count = std::ssize(arguments)});
  arguments_.insert(arguments_.end(), arguments.begin(), arguments.end());
}

int32_t ImageWriter::closeKernel(const CheckTable& table) {
  const BatonImageKernel last = kernels_.empty() ? BatonImageKernel{} : kernels_.back();
  const int64_t firstStep = last.first_step + last.step_count, firstTerm = last.first_term + last.term_count;
  kernels_.push_back({.first_step = firstStep,
                      .step_count = std::ssize(steps_) - firstStep,
                      .first_term = firstTerm,
                      .term_count = std::ssize(terms_) - firstTerm,
                      .has_checks = !table.checks.empty()});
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
  const std::vector<BatonImageHeader> header = {{std::ssize(kernels_), std::ssize(steps_),
                                                 std::ssize(arguments_), std::ssize(terms_),
                                                 std::ssize(table), architecture}};
  return bytesOf(header) + bytesOf(kernels_) + bytesOf(steps_) + bytesOf(arguments_) + bytesOf(terms_) +
         bytesOf(table) + text_;
}

}  // namespace baton::gpu
