#include "compiler/lower/placement.h"

#include <algorithm>

#include "compiler/runtime/gpu/image.h"
#include "compiler/schedule/gpu/tuning.h"
#include "core/ir/traverse.h"
#include "core/loop/arithmetic.h"
#include "core/loop/walk.h"

namespace baton {
namespace {

using loop::Buffer;
using loop::Opcode;
using loop::Scalar;
using loop::Scope;
using loop::Stmt;

/// Whether one thread can run the statement in its registers, in a time that the shapes bound.
bool suitsThread(const Stmt& stmt) {
  bool suits = true;
  loop::forEachStmt({&stmt, 1}, [&](const Stmt& inner) {
    suits &= inner.kind != Stmt::Kind::While;
    if (inner.kind != Stmt::Kind::Allocate) return;
    suits &= inner.buffer.scope() == Scope::Local &&
             (inner.buffer.size() <= gpu::tuning::kMostPrivateElements).is(1);
  });
  return suits;
}

/// Counts generously: a split sum adds a buffer, and checks add one more.
bool fitsArgumentLimit(const Stmt& stmt, size_t extents) {
  constexpr size_t kSpare = 4;
  PointerSet buffers;
  const auto note = [&](const Buffer& buffer) {
    if (buffer && buffer.scope() == Scope::Global) buffers.insert(buffer.node());
  };
  loop::forEachNode({&stmt, 1}, [&](const Scalar& part) { note(part.node()->buffer); });
  loop::forEachStmt({&stmt, 1}, [&](const Stmt& inner) { note(inner.buffer); });
  return buffers.size() + extents + kSpare <= kBatonMostArguments;
}

/// The host runs the declarations and checks at the top of a kernel, so they cannot see what launches
/// compute.
bool readsOnlyParams(const Stmt& stmt, const PointerSet& allocated) {
  bool onlyParams = true;
  loop::forEachNode({&stmt, 1}, [&](const Scalar& part) {
    onlyParams &= part.op() != Opcode::Load || !allocated.contains(part.node()->buffer.node());
  });
  return onlyParams;
}

/// Loop counters, conditions and shapes are needed on the host, and a launch costs more than they do.
bool isBookkeeping(const loop::Kernel& kernel) {
  const auto isSmallCount = [](const Buffer& buffer) {
    return !buffer.dtype().isFloat() && (buffer.size() <= gpu::tuning::kMostBookkeepingElements).is(1);
  };
  bool small = std::all_of(kernel.results.begin(), kernel.results.end(), isSmallCount);
  loop::forEachNode(kernel.body, [&](const Scalar& part) {
    if (part.op() == Opcode::Load) small &= isSmallCount(part.node()->buffer);
  });
  return small;
}

bool isParallel(const Stmt& stmt) {
  const Stmt* inner = &stmt;
  bool parallel = false;
  while (inner->kind == Stmt::Kind::For && inner->loop == loop::LoopKind::Independent) {
    parallel |= !inner->value.is(1);
    if (inner->body.size() != 1) break;
    inner = &inner->body.front();
  }
  return parallel || asMap(stmt);
}

/// DLPack's number for a device that an annotation names in any of TVM's spellings; 0 if it names none.
int64_t deviceTypeOf(const Call& call, std::initializer_list<std::string_view> attributes) {
  for (const std::string_view name : attributes) {
    const AttrValue* device = call.attrs.find(name);
    if (!device) continue;
    if (device->isNumber()) return device->integer();
    for (const Attr& field : device->fields()) {
      if (field.name == "device_type") return field.value.integer();
    }
  }
  return 0;
}

int64_t deviceOfArgument(const Expr& node) {
  if (const Call* call = asCallOf(node, "on_device")) {
    const AttrValue* constrains = call->attrs.find("constrain_body");
    if (constrains && constrains->isNumber() && constrains->integer() == 0) return 0;
    return deviceTypeOf(*call, {"virtual_device", "se_scope", "device_type"});
  }
  const Call* copy = asCallOf(node, "device_copy");
  return copy ? deviceTypeOf(*copy, {"src_virtual_device", "src_se_scope", "src_dev_type"}) : 0;
}

}  // namespace

bool suitsGpu(const loop::Kernel& kernel) {
  PointerSet extents, allocated;
  for (const Buffer& param : kernel.params)
    loop::forEachNode(param.shape(), [&](const Scalar& extent) { extents.insert(extent.node()); });
  int64_t launches = 0;
  for (const Stmt& stmt : kernel.body) {
    if (stmt.kind == Stmt::Kind::Allocate || stmt.kind == Stmt::Kind::Let ||
        stmt.kind == Stmt::Kind::Evaluate) {
      if (!readsOnlyParams(stmt, allocated) || (stmt.buffer && stmt.buffer.scope() != Scope::Global))
        return false;
      if (stmt.buffer) allocated.insert(stmt.buffer.node());
    } else if (++launches > gpu::tuning::kMostLaunches || !isParallel(stmt) || !suitsThread(stmt) ||
               !fitsArgumentLimit(stmt, extents.size())) {
      return false;
    }
  }
  return launches > 0 && !isBookkeeping(kernel);
}

PointerSet callsPinnedToHost(const Expr& body) {
  constexpr int64_t kCpu = 1;
  const std::vector<const ExprNode*> nodes = postOrder(body);
  PointerMap<const ExprNode*> definitions;
  std::vector<const ExprNode*> pending;
  for (const ExprNode* node : nodes) {
    if (const auto* let = node->tryAs<Let>()) definitions[&let->var()] = let->value().get();
    if (deviceOfArgument(node) == kCpu) pending.push_back(node->children()[0].get());
  }
  PointerSet pinned;
  while (!pending.empty()) {
    const ExprNode* node = pending.back();
    pending.pop_back();
    if (deviceOfArgument(node) != 0 || !pinned.insert(node)) continue;
    if (const ExprNode* value = definitions.get(node)) pending.push_back(value);
    for (const Expr& child : node->children()) pending.push_back(child.get());
  }
  return pinned;
}

}  // namespace baton
