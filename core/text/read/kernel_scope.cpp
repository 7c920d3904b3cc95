#include "core/text/read/kernel_scope.h"

namespace baton {

void KernelScope::fail(SyntaxNode place, std::string message, std::string help) const {
  context_.error("invalid-primfunc", std::move(message), place.range(), std::move(help));
  throw KernelFault();
}

void KernelScope::bind(SyntaxNode name, Meaning meaning, SyntaxNode declaration, SyntaxNode scope) {
  if (name.broken()) return;
  const uint32_t definition = context_.define(
      {NameKind::Loop, name.range(), declaration.range(), {name.range().end, scope.range().end}});
  entries_.push_back({nameOf(name), std::move(meaning), definition});
  byName_[nameOf(name)].push_back(&entries_.back());
}

void KernelScope::leave(size_t depth) {
  for (; entries_.size() > depth; entries_.pop_back()) byName_[entries_.back().name].pop_back();
}

bool KernelScope::isAxis(SyntaxNode name) const {
  const auto found = byName_.find(nameOf(name));
  if (found == byName_.end() || found->second.empty()) return false;
  const Meaning& meaning = found->second.back()->meaning;
  return meaning.axes.size() == 1 && meaning.axes.front().node() == meaning.scalar.node();
}

const KernelScope::Meaning* KernelScope::find(SyntaxNode name) {
  const auto found = byName_.find(nameOf(name));
  if (found == byName_.end() || found->second.empty()) return nullptr;
  context_.use(found->second.back()->definition, name.range());
  return &found->second.back()->meaning;
}

const KernelScope::Meaning& KernelScope::require(SyntaxNode name) {
  const Meaning* meaning = find(name);
  if (!meaning) {
    context_.unknownName("unknown-variable", strFormat("`{}` is not defined here", name.text()), name.range(),
                         name.text(), [&] {
                           std::vector<std::string> names;
                           for (const Entry& entry : entries_) names.push_back(strFormat("%{}", entry.name));
                           return names;
                         });
  }
  if (!meaning || (!meaning->buffer && meaning->scalar.isNull())) throw KernelFault();
  return *meaning;
}

}  // namespace baton
