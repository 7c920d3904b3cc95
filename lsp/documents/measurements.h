// What a command found out about one version of a document.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/support/diagnostic.h"
#include "core/support/system/files.h"

namespace baton::lsp {

/// The first three describe the finite elements; the mean is NaN if there are none.
struct ValueRange {
  double min = 0;
  double max = 0;
  double mean = 0;
  int64_t nanCount = 0;
  int64_t infinityCount = 0;
};

struct KernelTime {
  std::string name;
  double milliseconds = 0;
  /// Of the time of all kernels, from 0 to 1.
  double share = 0;
  /// The one of its source lines that does the most work, counted from 0. Its time stands there.
  uint32_t mainLine = 0;
};

/// The kernels that have one line for their main line.
struct LineTime {
  /// Counted from 0.
  uint32_t line = 0;
  double milliseconds = 0;
  double share = 0;
  std::vector<std::string> kernels;
};

/// An error that a document brings to light in another file, such as its `baton.toml`.
struct ErrorElsewhere {
  std::shared_ptr<const SourceFile> file;
  Diagnostic diagnostic;
  /// The error holds until the file changes.
  FileStamp stamp = stampOf(file->name());
};

struct Measurements {
  /// Errors, and the warning on the first NaN.
  Diagnostics errors;
  std::vector<ErrorElsewhere> errorsElsewhere;
  /// By the offset at which the value's expression starts; a tuple has a range for each field.
  std::map<uint32_t, std::vector<ValueRange>> values;
  bool valuesAreFromRandomInputs = false;
  /// By line, counted from 0.
  std::multimap<uint32_t, KernelTime> kernels;

  /// The slowest first. Each kernel counts once.
  std::vector<LineTime> lineTimes() const;
};

}  // namespace baton::lsp
