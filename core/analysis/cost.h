// How much arithmetic and memory traffic a computation takes. The counts come from an operator's own loops,
// so every operator that can be computed has them.
#pragma once

#include <optional>

#include "core/ir/expr.h"
#include "core/ir/extent.h"

namespace baton {

/// Counts are doubles, since a large model's pass the range of an integer.
struct Cost {
  /// Arithmetic, comparisons and functions on tensor elements; a multiply-add is two. Indexing is free.
  double operations = 0;
  /// The products among them that are summed, as in convolutions and matrix products.
  double multiplyAdds = 0;
  /// The sizes of the arguments and of the results.
  double bytesRead = 0;
  double bytesWritten = 0;
  /// False if some extent or number of rounds is known only at run time, and was taken as 1.
  bool isExact = true;
  /// The first two counts in terms of the extents' names; unknown where those do not tell them.
  Extent operationsFormula;
  Extent multiplyAddsFormula;

  /// For work that Baton cannot see.
  static Cost hidden();
  Cost& operator+=(const Cost& other);
};

Cost costOf(const loop::Kernel& kernel);
/// For a typed call; nothing if Baton cannot compute it. A view or an annotation costs nothing.
std::optional<Cost> costOf(const Call& call);

/// The elements and the bytes of the tensors in a type, with each unknown extent taken as 1.
double elementsIn(Type type);
double bytesIn(Type type);
/// The bytes in terms of the extents' names.
Extent bytesFormula(Type type);

/// `118.01 M`, or with the unit `B`, `3.21 MB`; the steps are of 1000.
std::string quantityText(double count, std::string_view unit = "");

}  // namespace baton
