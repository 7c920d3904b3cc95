// An open file: its text, its configuration, and what has been worked out from them so far.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "lsp/documents/buffer.h"
#include "lsp/documents/checked.h"
#include "lsp/documents/measurements.h"

namespace baton::lsp {

/// What the server remembers of a model's file since it last saved the document there.
struct SavedModel {
  FileStamp stamp;
  /// With the metadata, and with the comments that the file cannot hold.
  std::string text;
  /// A copy of the weights as they were opened, made once a save dropped or renamed some. The text still
  /// refers to these, and an undo may bring any of them back.
  std::string keptWeights;
};

class Document {
 public:
  Document(std::string uri, Buffer buffer);

  const std::string& uri() const { return uri_; }
  /// Empty for a buffer that was never saved.
  const std::string& path() const { return path_; }
  /// The client's number for the text.
  int64_t version() const { return version_; }
  void setVersion(int64_t version) { version_ = version; }
  /// Changes whenever the diagnostics may have; no two documents ever share one.
  uint64_t revision() const { return revision_; }
  void touch();

  void edit(Range range, std::string_view replacement);
  void replace(std::string_view text);
  /// A separate document with the edits made, on which to try a refactoring.
  Document withEdits(std::span<const TextEdit> edits) const;

  void configure(std::shared_ptr<const Config> config);
  /// Takes the default configuration, because reading the project's own failed so.
  void configureAfter(const Error& failure);
  /// A mistake in `baton.toml`. One in the choice of lint rules is known only after `diagnostics`.
  const std::optional<ErrorElsewhere>& configMistake() const { return configMistake_; }
  const Config& config() const { return *config_; }
  const OperatorSet& operators() const { return *config_->operators; }

  /// The file that holds the weights which the text refers to; empty if there is none.
  std::string weightsPath() const;

  const Buffer& buffer() const { return buffer_; }
  const SyntaxTree& syntax() const { return *buffer_.syntax(); }
  const LineIndex& lines() const { return buffer_.lines(); }
  /// These leave out the metadata.
  std::string_view text() const { return syntax().text(); }
  std::string_view text(SourceRange range) const { return syntax().text(range); }
  SourceRange whole() const { return {0, static_cast<uint32_t>(text().size())}; }

  /// These are computed when first asked for, and stay valid until the next change.
  const Checked& checked();
  const Diagnostics& diagnostics(bool lint);

  /// Lets go of everything that holds a type. It is worked out again when it is next asked for.
  void releaseTypes();

  /// An edit clears them, since they no longer describe the text.
  Measurements measurements;
  SavedModel saved;

 private:
  void invalidate();

  std::string uri_;
  std::string path_;
  int64_t version_ = 0;
  uint64_t revision_ = 0;
  Buffer buffer_;
  std::shared_ptr<const Config> config_ = std::make_shared<Config>();
  std::optional<ErrorElsewhere> configMistake_;
  /// Why `baton.toml` could not be opened.
  std::string configFault_;
  std::unique_ptr<Checked> checked_;
  std::optional<Diagnostics> diagnostics_;
  bool linted_ = false;
};

}  // namespace baton::lsp
