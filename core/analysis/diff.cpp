#include "core/analysis/diff.h"

#include <algorithm>
#include <set>

#include "core/analysis/equality.h"
#include "core/analysis/statements.h"
#include "core/ir/source_info.h"
#include "core/support/function_ref.h"

namespace baton {
namespace {

/// The definitions of `module` that `other` lacks or has differently, in the order that `first` gives them.
Module differingPart(const Module& module, const Module& other, const Module& first) {
  Module part;
  part.attrs = module.attrs;
  part.library = module.library;
  part.source = module.source;
  for (const Module* ordering : {&first, &module}) {
    for (const DataTypeDef& type : ordering->dataTypes()) {
      if (const DataTypeDef* own = module.findDataType(type.name)) part.define(*own);
    }
    for (const GlobalDef& global : ordering->globals()) {
      const BaseFunction *own = module.find(global.name), *theirs = other.find(global.name);
      if (own && !part.find(global.name) && !(theirs && alphaEqual(own, theirs)))
        part.define(global.name, own);
    }
  }
  return part;
}

/// The start of the text up to the `{` of its first block.
std::string_view headOf(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    depth += (text[at] == '(') - (text[at] == ')');
    if (text[at] == '{' && depth <= 0) return text.substr(0, at + 1);
  }
  return text;
}

/// One of the two programs, and which lines of its text are to be shown.
class Side {
 public:
  /// Without a file, the lines are those of the listing.
  Side(const Module& part, std::shared_ptr<const SourceFile> source, char sign)
      : listing(part),
        isPrinted_(!source),
        sign_(sign),
        file_(source ? std::move(source) : std::make_shared<SourceFile>("", listing.text)) {}

  void mark(size_t statement) {
    const auto [first, end] = linesOf(statement);
    for (uint32_t line = first; line < end; ++line) marked_.insert(line);
  }
  bool isMarked(size_t statement) const { return marked_.contains(linesOf(statement).first); }

  /// Puts the statement's lines into the hunk that is being gathered, unless they were shown before.
  void gather(size_t statement) {
    const auto [first, end] = linesOf(statement);
    for (uint32_t line = first; line < end; ++line) {
      if (marked_.contains(line) && shown_.insert(line).second) gathered_.insert(line);
    }
  }
  void pass(size_t statement) { lastLine_ = std::max(linesOf(statement).second, 1U) - 1; }
  bool hasGathered() const { return !gathered_.empty(); }

  /// Takes the first run of neighbouring lines, appends them, and gives their place as a hunk's header has
  /// it.
  std::string takeRun(std::string& lines) {
    const uint32_t first = hasGathered() ? *gathered_.begin() : lastLine_;
    uint32_t count = 0;
    for (; gathered_.erase(first + count) > 0; ++count)
      lines.append(1, sign_).append(file_->text(file_->line(first + count))) += '\n';
    return strFormat("{}{},{}", sign_, first, count);
  }

  const Listing listing;

 private:
  /// The first line and the one after the last.
  std::pair<uint32_t, uint32_t> linesOf(size_t statement) const {
    const auto& [printed, source] = listing.statements[statement];
    SourceRange range = isPrinted_ ? printed : source;
    if (!range.known()) return {};
    if (isPrinted_) {
      // The lines that close blocks after a statement are no part of it.
      const std::string_view text = file_->text(range);
      range.end = range.begin + text.find_last_not_of(" \n,;)}") + 1;
      return {file_->lineOf(range.begin), file_->lineOf(range.end) + 1};
    }
    // The source of a function or a branch holds its blocks, whose statements are listed by themselves.
    const char last = file_->text(range).starts_with("prim") ? '}' : listing.text[printed.end - 1];
    if (last == '(') range.end = range.begin + 1;
    if (last == '{') range.end = range.begin + headOf(file_->text(range)).size();
    if (listing.text[printed.begin] == ')') range.begin = range.end - 1;
    return {file_->lineOf(range.begin), file_->lineOf(range.end - 1) + 1};
  }

  bool isPrinted_;
  char sign_;
  std::shared_ptr<const SourceFile> file_;
  std::set<uint32_t> marked_;
  std::set<uint32_t> shown_;
  std::set<uint32_t> gathered_;
  uint32_t lastLine_ = 0;
};

/// Visits each change and each pair of equal statements, in order.
void forEachPart(const std::vector<LineChange>& changes, size_t countBefore,
                 FunctionRef<void(const LineChange&)> changed, FunctionRef<void(LinePair)> same) {
  LinePair at;
  for (const LineChange& change : changes) {
    for (; at.before < change.begin.before; ++at.before, ++at.after) same(at);
    changed(change);
    at = change.end;
  }
  for (; at.before < countBefore; ++at.before, ++at.after) same(at);
}

std::string hunksOf(Side before, Side after) {
  const std::vector<LineChange> changes = changedStatements(before.listing, after.listing);
  const size_t count = before.listing.statements.size();
  const auto onBoth = [&](void (Side::*action)(size_t), const LineChange& change) {
    for (size_t i = change.begin.before; i < change.end.before; ++i) (before.*action)(i);
    for (size_t i = change.begin.after; i < change.end.after; ++i) (after.*action)(i);
  };
  const auto isTouched = [&](LinePair at) { return before.isMarked(at.before) || after.isMarked(at.after); };
  const auto only = [](LinePair at) { return LineChange{at, {at.before + 1, at.after + 1}}; };

  for (const LineChange& change : changes) onBoth(&Side::mark, change);
  // An equal statement that shares a line with a change is shown on both sides, or it would seem to be lost.
  std::vector<LinePair> bystanders;
  forEachPart(
      changes, count, [](const LineChange&) {},
      [&](LinePair at) {
        if (isTouched(at)) bystanders.push_back(at);
      });
  for (const LinePair at : bystanders) onBoth(&Side::mark, only(at));

  std::string hunks;
  const auto flush = [&] {
    while (before.hasGathered() || after.hasGathered()) {
      std::string lines;
      const std::string removed = before.takeRun(lines), added = after.takeRun(lines);
      hunks += strFormat("@@ {} {} @@\n{}", removed, added, lines);
    }
  };
  forEachPart(
      changes, count, [&](const LineChange& change) { onBoth(&Side::gather, change); },
      [&](LinePair at) {
        if (!isTouched(at)) flush();
        onBoth(isTouched(at) ? &Side::gather : &Side::pass, only(at));
      });
  flush();
  return hunks;
}

}  // namespace

std::string diffModules(const Module& before, const Module& after, std::string_view nameBefore,
                        std::string_view nameAfter) {
  if (alphaEqual(before, after)) return {};
  return strFormat("--- {}\n+++ {}\n", nameBefore, nameAfter) +
         hunksOf({differingPart(before, after, before), nullptr, '-'},
                 {differingPart(after, before, before), nullptr, '+'});
}

std::string diffSources(const Module& before, const Module& after) {
  if (alphaEqual(before, after)) return {};
  const std::shared_ptr<const SourceFile> old = before.source->file(), now = after.source->file();
  const std::string hunks = hunksOf({differingPart(before, after, before), old, '-'},
                                    {differingPart(after, before, before), now, '+'});
  // Only a module's attributes have no place in the source.
  if (hunks.empty()) return diffModules(before, after, old->name(), now->name());
  return strFormat("--- {}\n+++ {}\n{}", old->name(), now->name(), hunks);
}

}  // namespace baton
