#include "compiler/lower/constant_pool.h"

#include <bit>

#include <algorithm>
#include "core/loop/walk.h"
#include "core/support/pointer_map.h"

namespace baton {
namespace {

/// Reads only a sample, since different weights differ almost everywhere.
size_t sampleHash(const Tensor& tensor) {
  constexpr int64_t kSamples = 64;
  size_t hash = std::hash<Type>()(Type::of(tensor));
  const int64_t step = tensor.size() / kSamples | 1;
  for (int64_t at = 0; at < tensor.size(); at += step)
    hash = hashCombine(hash, std::bit_cast<uint64_t>(tensor.real(at)));
  return hash;
}

}  // namespace

Expr ConstantPool::share(const Expr& expr) {
  constexpr int64_t kWorthSharing = 4096;
  const Tensor* tensor = constantValue(expr);
  if (!tensor || tensor->bytes() < kWorthSharing) return expr;
  const size_t hash = sampleHash(*tensor);
  const std::lock_guard lock(mutex_);
  const auto [first, last] = constants_.equal_range(hash);
  for (auto entry = first; entry != last; ++entry) {
    if (constantValue(entry->second)->sameContents(*tensor)) return entry->second;
  }
  constants_.emplace(hash, expr);
  return expr;
}

void forgetContents(loop::Kernel& kernel) {
  if (std::ranges::none_of(kernel.params, &loop::Buffer::contents)) return;
  loop::Rewriter forget;
  for (loop::Buffer& param : kernel.params) {
    if (!param.contents()) continue;
    const loop::Buffer plain(param.name(), param.dtype(), param.shape());
    forget.replace(param, plain);
    param = plain;
  }
  kernel.body = forget(kernel.body);
}

}  // namespace baton
