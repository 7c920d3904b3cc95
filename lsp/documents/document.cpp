#include "lsp/documents/document.h"

#include <atomic>

#include "linter/lint.h"
#include "lsp/protocol/uri.h"
#include "project/weights.h"

namespace baton::lsp {
namespace {

Diagnostic configurationFault(const std::string& message) {
  return {.severity = Severity::Warning,
          .code = "invalid-configuration",
          .message = message,
          .help = "not all of the project's settings apply until this is mended"};
}

}  // namespace

Document::Document(std::string uri, Buffer buffer)
    : uri_(std::move(uri)), path_(pathOfUri(uri_)), buffer_(std::move(buffer)) {
  touch();
}

void Document::touch() {
  static std::atomic<uint64_t> revisions = 0;
  revision_ = ++revisions;
}

void Document::invalidate() {
  checked_.reset();
  diagnostics_.reset();
  measurements = {};
  touch();
}

void Document::edit(Range range, std::string_view replacement) {
  invalidate();
  buffer_.edit(range, replacement);
}

void Document::replace(std::string_view text) {
  invalidate();
  buffer_.replace(text);
}

void Document::configure(std::shared_ptr<const Config> config) {
  invalidate();
  config_ = std::move(config);
  configMistake_.reset();
  configFault_.clear();
}

void Document::configureAfter(const Error& failure) {
  configure(std::make_shared<Config>());
  if (const auto* mistake = dynamic_cast<const ConfigError*>(&failure)) {
    configMistake_ = {mistake->file, mistake->diagnostic};
  } else {
    configFault_ = failure.what();
  }
}

std::string Document::weightsPath() const {
  return saved.keptWeights.empty() ? weightsOf(path_, *config_) : saved.keptWeights;
}

void Document::releaseTypes() {
  checked_.reset();
  buffer_.releaseMetadata();
}

Document Document::withEdits(std::span<const TextEdit> edits) const {
  Document edited(uri_, buffer_.withEdits({edits.begin(), edits.end()}));
  edited.configure(config_);
  return edited;
}

const Checked& Document::checked() {
  if (!checked_) {
    auto file = std::make_shared<const SourceFile>(path_, std::string(text()));
    checked_ = std::make_unique<Checked>(checkProgram(std::move(file), buffer_.syntax(), buffer_.metadata(),
                                                      {.config = config_, .indexNames = true}));
  }
  return *checked_;
}

const Diagnostics& Document::diagnostics(bool lint) {
  if (diagnostics_ && linted_ == lint) return *diagnostics_;
  LintOptions options{.groupRepeats = false};
  if (!lint) options.select.emplace();
  linted_ = lint;
  try {
    diagnostics_ = allDiagnostics(checked(), options);
  } catch (const ConfigError& error) {
    diagnostics_ = checked().diagnostics;
    configMistake_ = {error.file, error.diagnostic};
  }
  if (!configFault_.empty()) diagnostics_->push_back(configurationFault(configFault_));
  return *diagnostics_;
}

}  // namespace baton::lsp
