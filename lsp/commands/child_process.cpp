#include "lsp/commands/child_process.h"

#include "core/support/system/files.h"

namespace baton::lsp {

void Cancellation::request() {
  const std::lock_guard lock(mutex_);
  requested_ = true;
  if (child_) child_->terminate();
}

bool Cancellation::requested() const {
  const std::lock_guard lock(mutex_);
  return requested_;
}

void Cancellation::watch(std::shared_ptr<Process> child) {
  const std::lock_guard lock(mutex_);
  child_ = std::move(child);
  if (requested_) child_->terminate();
}

ChildOutcome runChild(const std::vector<std::string>& arguments, const std::vector<std::string_view>& pieces,
                      Cancellation& cancellation) {
  MemoryFile input, output, errors;
  for (const std::string_view piece : pieces) input.write(piece);
  input.rewind();
  const auto child = std::make_shared<Process>(Launch{.words = arguments,
                                                      .input = input.descriptor(),
                                                      .output = output.descriptor(),
                                                      .errors = errors.descriptor(),
                                                      .attachment = Attachment::Supervised});
  cancellation.watch(child);
  return {child->wait(), readFile(output.path()), readFile(errors.path())};
}

}  // namespace baton::lsp
