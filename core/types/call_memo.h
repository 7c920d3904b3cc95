// Remembering what was worked out for a call of an operator.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/ir/expr.h"
#include "core/ir/type_table.h"
#include "core/support/pointer_map.h"

namespace baton {

/// Models repeat a few kinds of call, and an editor checks the same file again and again. Two calls that
/// land on one slot take turns, so the table never grows.
template <class Answer>
class CallMemo {
 public:
  struct Key {
    const OpDef& op;
    const Attrs& attrs;
    std::span<const Type> args;
    /// The followed values of the arguments, if the answer depends on them.
    std::span<const FollowedValue* const> values;
  };

  const Answer* find(const Key& key) {
    const Entry* entry = slotFor(key).get();
    const bool same =
        entry && entry->op == &key.op &&
        std::equal(key.args.begin(), key.args.end(), entry->args.begin(), entry->args.end()) &&
        std::equal(key.values.begin(), key.values.end(), entry->values.begin(), entry->values.end()) &&
        entry->attrs == key.attrs;
    return same ? &entry->answer : nullptr;
  }

  void keep(const Key& key, Answer answer) {
    slotFor(key) = std::make_unique<Entry>(Entry{&key.op,
                                                 key.attrs,
                                                 {key.args.begin(), key.args.end()},
                                                 {key.values.begin(), key.values.end()},
                                                 std::move(answer)});
  }

 private:
  static constexpr size_t kSlots = 4096;

  struct Entry {
    const OpDef* op;
    Attrs attrs;
    std::vector<Type> args;
    std::vector<const FollowedValue*> values;
    Answer answer;
  };

  /// Cheaper than `AttrValue::hash`, and good enough to spread the calls of one operator.
  static size_t roughHash(const AttrValue& value) {
    if (value.isNumber()) return value.integer();
    size_t hash = 0;
    for (const char letter : std::string_view(value.text()).substr(0, 8)) hash = 31 * hash + letter;
    for (const AttrValue& item : value.items()) hash = 31 * hash + roughHash(item);
    return hash;
  }

  std::unique_ptr<Entry>& slotFor(const Key& key) {
    if (generation_ != typeGeneration()) {
      generation_ = typeGeneration();
      for (std::unique_ptr<Entry>& slot : slots_) slot.reset();
    }
    size_t hash = std::hash<const void*>()(&key.op);
    for (const Type arg : key.args) hash = hashCombine(hash, arg.node()->hash);
    for (const FollowedValue* value : key.values) hash = hashCombine(hash, std::hash<const void*>()(value));
    for (const Attr& attr : key.attrs) hash = hashCombine(hash, roughHash(attr.value));
    return slots_[hashCombine(hash, 1) % kSlots];
  }

  std::vector<std::unique_ptr<Entry>> slots_{kSlots};
  uint64_t generation_ = 0;
};

}  // namespace baton
