// Evaluating several neighbouring elements in one thread, with their memory accesses shared and widened.
#pragma once

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

struct Write {
  Scalar position;
  Scalar value;
  Scalar predicate = true;
};

/// The nest's store at a point, masked unless the point is valid.
Write writeAt(const Nest& nest, const Point& point, const Scalar& valid = true);

/// It remembers what it has loaded, so none of that may be stored to while it lives.
class AccessVectorizer {
 public:
  explicit AccessVectorizer(Grid& grid) : grid_(grid) {}

  /// Emits the values' loads and reductions, and gives what is left: arithmetic on registers.
  Index evaluate(const Index& values);
  /// Evaluates everything before it stores anything.
  void store(const Buffer& buffer, const std::vector<Write>& writes);
  /// Emits only the stores, of values that were evaluated before.
  void storeEvaluated(const Buffer& buffer, const std::vector<Write>& writes);

  /// From now on the expression stands for `result`.
  void define(const Scalar& expression, const Scalar& result);
  /// What is loaded inside the loop is forgotten after it.
  void loop(const Scalar& extent, Builder::LoopBody body);

  /// The one wide load that gives all the values, or null if there is none.
  Scalar asWideLoad(const Index& values);

 private:
  void reduceTogether(const Index& reductions);
  Scalar inRegisters(const Scalar& value);
  void planLoads(const Index& values);

  Grid& grid_;
  /// By simplified expression.
  PointerMap<Scalar> known_;
  /// For a load that is part of a wide one: that one, and its lane.
  PointerMap<std::pair<Scalar, int>> widened_;
};

}  // namespace baton::gpu
