// Keeping one copy of a weight that several kernels have packed alike.
#pragma once

#include <mutex>
#include <unordered_map>

#include "core/ir/expr.h"
#include "core/loop/kernel.h"

namespace baton {

/// Safe to use from several threads.
class ConstantPool {
 public:
  /// An earlier constant with the same contents, if there is one; else the expression itself.
  Expr share(const Expr& expr);

 private:
  std::mutex mutex_;
  std::unordered_multimap<size_t, Expr> constants_;
};

/// Makes the kernel forget the values of its constant parameters, so that calls with other weights can share
/// it.
void forgetContents(loop::Kernel& kernel);

}  // namespace baton
