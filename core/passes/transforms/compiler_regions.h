// The parts of a graph that lie between `compiler_begin` and `compiler_end` annotations.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/ir/expr.h"
#include "core/support/pointer_map.h"

namespace baton::passes {

inline constexpr std::string_view kCompilerBegin = "annotation.compiler_begin";
inline constexpr std::string_view kCompilerEnd = "annotation.compiler_end";

struct CompilerRegion {
  std::string compiler;
  /// What it reads: `compiler_begin` calls, and any operand that lacks one but cannot be inside.
  Exprs inputs;
  /// Its `compiler_end` calls, in the order of evaluation.
  Exprs ends;
};

/// Steps that are connected without passing an annotation are one region. Does not look into sealed
/// functions.
class CompilerRegions {
 public:
  /// A step outside every region, or else a whole region.
  struct Unit {
    const ExprNode* node = nullptr;
    const CompilerRegion* region = nullptr;
  };

  explicit CompilerRegions(const Function& function);

  bool empty() const { return regions_.empty(); }
  /// Whether the node is a step of some region, or one of its ends.
  bool isAnnotated(const ExprNode& node) const { return owners_.contains(&node); }
  /// The region that a `compiler_end` call ends; null for any other node.
  const CompilerRegion* endedBy(const ExprNode& node) const { return ends_.get(&node); }
  /// Each unit after those that it reads. Throws `ProgramError` if a region needs its own result.
  std::vector<Unit> inOrder() const;

 private:
  size_t leaderOf(size_t seed);
  void flood(const Call& end);

  const Function& function_;
  /// One for each end; those that meet are joined under a leader.
  std::vector<CompilerRegion> seeds_;
  std::vector<size_t> leaders_;
  PointerMap<size_t> owners_;
  std::deque<CompilerRegion> regions_;
  PointerMap<const CompilerRegion*> ends_;
};

}  // namespace baton::passes
