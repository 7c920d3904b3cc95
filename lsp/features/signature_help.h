// The signature of the call that is being typed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

struct SignatureParameter {
  /// A part of the signature's label.
  std::string label;
  std::string documentation;
};

struct Signature {
  std::string label;
  std::string documentation;
  std::vector<SignatureParameter> parameters;
  /// Past the last parameter if none fits.
  size_t active = 0;
};

std::optional<Signature> signatureAt(Document& document, uint32_t offset);

}  // namespace baton::lsp
