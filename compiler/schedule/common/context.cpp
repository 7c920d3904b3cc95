#include "compiler/schedule/common/context.h"

#include <algorithm>

#include "core/support/strings.h"

namespace baton::schedule {

void Remarks::chose(const std::string& what) { add("chose " + what); }

bool Remarks::declined(std::string_view schedule, std::string_view reason) {
  add(strFormat("declined {}: {}", schedule, reason));
  return false;
}

void Remarks::add(std::string note) {
  // A concatenation of thousands of parts has as many nests, and a reader needs only the first few.
  constexpr size_t kMostNotes = 32;
  if (notes_.size() < kMostNotes && std::ranges::find(notes_, note) == notes_.end())
    notes_.push_back(std::move(note));
}

}  // namespace baton::schedule
