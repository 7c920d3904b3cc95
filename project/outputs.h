// The one rule on what an output may replace. Everything that writes a user's file asks it first.
#pragma once

#include <string>
#include <vector>

#include "core/support/function_ref.h"
#include "project/file_formats.h"

namespace baton {

/// What Baton's headers start with.
inline constexpr std::string_view kHeaderMark = "// Written by Baton.";

/// Whether two paths lead to one file, through links or other spellings. It need not exist yet.
bool isSameFile(const std::string& a, const std::string& b);

/// The files that one command reads and writes. Each `claim` throws `Error` rather than let an output
/// - have an extension that names another format, or share its file with another output;
/// - without `force`, replace a file that the command reads, or a file of another format through a link.
class Outputs {
 public:
  /// Notes a file that the command reads. An empty path stands for none.
  void protect(const std::string& path);

  /// Notes the weights that stand beside a program or a library, even if the command takes others.
  void protectWeightsBeside(const std::string& path);

  /// For an output that the user named.
  void claim(const std::string& path, FileFormat format);
  /// For an output that may be someone's work. Without `force`, a file that is there and not empty is
  /// replaced only if `isExpendable`; `otherwise` ends the refusal, as in "Baton did not write".
  void claimIf(const std::string& path, FileFormat format, FunctionRef<bool()> isExpendable,
               std::string_view otherwise);
  /// For a library or header that the user did not name: what is there must carry Baton's mark.
  void claimUnnamed(const std::string& path, FileFormat format);

  bool force = false;
  /// How a refusal ends.
  std::string advice = "name another output, or give `--force`";

 private:
  [[noreturn]] void refuse(const std::string& path, std::string_view which) const;

  std::vector<std::string> read_;
  std::vector<std::string> written_;
};

}  // namespace baton
