#include "core/support/ref.h"

#include <vector>

namespace baton {

void Counted::destroy() const {
  thread_local std::vector<const Counted*>* waiting = nullptr;
  if (waiting) {
    waiting->push_back(this);
    return;
  }
  std::vector<const Counted*> queue;
  waiting = &queue;
  delete this;
  while (!queue.empty()) {
    const Counted* next = queue.back();
    queue.pop_back();
    delete next;
  }
  waiting = nullptr;
}

}  // namespace baton
