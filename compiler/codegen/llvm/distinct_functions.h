// Keeps one of each set of equal functions. The parts of a long concatenation differ only in their arguments.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Transforms/Utils/FunctionComparator.h>

#include <set>

namespace baton::codegen {

class DistinctFunctions {
 public:
  /// The function, which nothing uses yet; or else an equal one, and then it is erased.
  llvm::Function& keep(llvm::Function& function) {
    const auto [kept, isNew] = functions_.insert(&function);
    if (!isNew) function.eraseFromParent();
    return **kept;
  }

 private:
  struct Order {
    llvm::GlobalNumberState* numbers;
    bool operator()(const llvm::Function* a, const llvm::Function* b) const {
      return llvm::FunctionComparator(a, b, numbers).compare() < 0;
    }
  };

  llvm::GlobalNumberState numbers_;
  std::set<llvm::Function*, Order> functions_{Order{&numbers_}};
};

}  // namespace baton::codegen
