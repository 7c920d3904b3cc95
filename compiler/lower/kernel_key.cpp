#include "compiler/lower/kernel_key.h"

#include <algorithm>
#include <bit>

#include "core/support/pointer_map.h"

namespace baton {
namespace {

class KeyWriter {
 public:
  KernelKey write(const loop::Kernel& kernel) {
    add(kernel.returnsTuple);
    addAll(kernel.params);
    addAll(kernel.body);
    addAll(kernel.results);
    return {std::move(key_), std::move(checkRanges_)};
  }

 private:
  void add(int64_t number) { key_.append(reinterpret_cast<const char*>(&number), sizeof number); }

  template <class Items>
  void addAll(const Items& items) {
    add(std::ssize(items));
    for (const auto& item : items) addItem(item);
  }

  /// Writes the object's number, and says whether its definition must follow.
  bool isNew(const void* object) {
    const bool added = object && numbers_.insert(object);
    if (added) numbers_[object] = static_cast<int64_t>(numbers_.size());
    add(object ? numbers_[object] : 0);
    return added;
  }

  int64_t numberOf(SourceRange range) {
    auto found = std::ranges::find(checkRanges_, range);
    if (found == checkRanges_.end()) found = checkRanges_.insert(found, range);
    return found - checkRanges_.begin();
  }

  void addItem(int lane) { add(lane); }

  void addItem(const loop::Buffer& buffer) {
    if (!isNew(buffer.node())) return;
    add(int64_t{buffer.dtype().key()} << 8 | static_cast<int>(buffer.scope()));
    addAll(buffer.shape());
  }

  void addItem(const loop::Scalar& value) {
    const loop::Node* node = value.node();
    if (!isNew(node) && node) return;
    add(int64_t{value.dtype().key()} << 8 | static_cast<int>(value.op()));
    if (!node) return add(value.dtype().isFloat() ? std::bit_cast<int64_t>(value.real()) : value.integer());
    if (node->op == loop::Opcode::Var) return;
    add(static_cast<int>(node->combiner));
    if (node->op == loop::Opcode::Check) add(numberOf(node->range));
    key_ += node->name.str() + '\0';
    addItem(node->buffer);
    addAll(node->lanes);
    addAll(node->operands);
  }

  void addItem(const loop::Stmt& stmt) {
    add(static_cast<int>(stmt.kind) << 8 | static_cast<int>(stmt.loop));
    for (const loop::Scalar* value : {&stmt.var, &stmt.value, &stmt.predicate}) addItem(*value);
    addItem(stmt.buffer);
    addAll(stmt.index);
    addAll(stmt.body);
    addAll(stmt.otherwise);
  }

  std::string key_;
  std::vector<SourceRange> checkRanges_;
  PointerMap<int64_t> numbers_;
};

}  // namespace

KernelKey kernelKey(const loop::Kernel& kernel) { return KeyWriter().write(kernel); }

}  // namespace baton
