// Lets passes say why they left a line as it was.
#pragma once

#include <string>

#include "core/passes/manager/context.h"

namespace baton {

/// Passes work out their remarks only while one of these is among the context's instruments.
class PassRemarks final : public Instrument {
 public:
  /// Null if nobody asked for remarks.
  static PassRemarks* of(const PassContext& context);

  void add(const Module& module, const ExprNode& node, std::string text);
  /// `FILE:LINE: note: TEXT` for each, by line, and within a line as they came.
  std::string report() const;

 private:
  struct Remark {
    uint32_t line;
    std::string text;
  };
  std::vector<Remark> remarks_;
};

}  // namespace baton
