// Compiles the Relay functions of a lowered module for the runtime's register machine.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "compiler/host/code.h"
#include "core/analysis/scopes.h"

namespace baton::host {

/// Functions get their numbers when they are first asked for, and their code in `finish`.
class FunctionTable {
 public:
  FunctionTable(const Module& lowered, const KernelTable& kernelTable, ProgramWriter& programWriter)
      : module(lowered), kernels(kernelTable), writer(programWriter) {}

  /// A function that calls a `Global` or a `Constructor`.
  int32_t numberOf(const Expr& callee);
  /// A function that takes a global's arguments with their tuples flattened.
  int32_t addEntry(Symbol global);
  /// The function's frame holds the closure itself as `self`, which may be null, and then `captures`.
  int32_t addClosure(const Function& function, std::shared_ptr<const Scopes> scopes, const Var* self,
                     std::vector<const ExprNode*> captures);
  void finish();

  const Module& module;
  const KernelTable& kernels;
  ProgramWriter& writer;

 private:
  int32_t add(std::function<Code()> draft);

  std::map<std::pair<std::string, std::string>, int32_t> numbers_;
  std::deque<std::function<Code()>> pending_;
};

}  // namespace baton::host
