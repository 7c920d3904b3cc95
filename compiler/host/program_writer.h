// Collects the tables of a `BatonProgram`, and lays them out in one block.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/host/program_reader.h"
#include "compiler/host/weight_table.h"
#include "core/support/source.h"

namespace baton {

class ProgramWriter {
 public:
  /// Site 0 is nowhere. `source` may be null.
  explicit ProgramWriter(const SourceFile* source);

  template <class T>
  BatonList list(const std::vector<T>& items) {
    return {append(items.data(), items.size() * sizeof(T), alignof(T)), static_cast<uint32_t>(items.size())};
  }
  BatonText text(const std::string& text);
  /// The extents are written as they are.
  BatonTensorType tensorType(DType dtype, const Shape& dims, const std::string& name = "");
  BatonPlace place(SourceRange range) const;

  uint32_t addSite(SourceRange range, int32_t kernel = -1, const std::vector<uint32_t>& lines = {});
  /// A constant of a static tensor type, whose elements are at this offset in the weights.
  int32_t addConstant(Type type, int64_t offset);
  Type constantType(int32_t constant) const { return constantTypes_[constant]; }
  void needOperands(size_t count) { header.most_operands = std::max<size_t>(header.most_operands, count); }
  void needExtents(size_t count) { header.most_extents = std::max<size_t>(header.most_extents, count); }

  /// The block, in words so that it is aligned.
  std::vector<uint64_t> finish();

  /// `finish` fills in the lists that the members below hold.
  BatonProgram header{};
  std::vector<BatonEntry> entries;
  std::vector<BatonFunction> functions;
  std::vector<BatonConstant> constants;
  std::vector<BatonKernel> kernels;
  std::vector<BatonSite> sites;
  std::vector<BatonPlan> plans;
  WeightTable weights;

 private:
  uint32_t append(const void* data, size_t bytes, size_t alignment);

  const SourceFile* source_;
  std::string block_;
  std::unordered_map<std::string, BatonText> texts_;
  std::map<Shape, BatonList> shapes_;
  std::vector<Type> constantTypes_;
};

}  // namespace baton
