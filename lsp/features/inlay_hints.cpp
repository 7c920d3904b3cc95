#include "lsp/features/inlay_hints.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/support/characters.h"
#include "core/syntax/lexical.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/features/describe.h"

namespace baton::lsp {
namespace {

/// VS Code cuts off a line's hints after this many characters, unless its user has changed that.
constexpr size_t kRoomOnLine = 43;

/// In the order in which they get a line's room.
enum class Topic : uint8_t { Time, Values, Fusion, Type };

struct Candidate {
  uint32_t offset = 0;
  Topic topic = Topic::Type;
  /// The fullest first.
  std::vector<std::string> wordings;
};

/// NaNs matter most and the mean least.
std::vector<std::string> wordingsOf(std::span<const ValueRange> fields, std::string_view note) {
  std::vector<std::string> wordings{strFormat("{}{}", describeValues(fields), note)};
  ValueRange all{.min = INFINITY, .max = -INFINITY, .mean = NAN};
  for (const ValueRange& field : fields) {
    all.nanCount += field.nanCount;
    all.infinityCount += field.infinityCount;
    if (std::isnan(field.mean)) continue;
    all.min = std::min(all.min, field.min);
    all.max = std::max(all.max, field.max);
    all.mean = field.mean;
  }
  const std::string nonFinite = describeNonFinite(all);
  const std::string brief = describeExtremes(all) + (nonFinite.empty() ? "" : ", " + nonFinite);
  wordings.insert(wordings.end(), {strFormat("{}{}", brief, note), brief});
  if (!nonFinite.empty()) wordings.push_back(nonFinite);
  return wordings;
}

class HintCollector {
 public:
  explicit HintCollector(Document& document) : document_(document), checked_(document.checked()) {}

  std::vector<InlayHint> collect(SourceRange range) {
    const SyntaxTree& tree = document_.syntax();
    // The hints of a statement that starts above the range may lie within it.
    for (const SyntaxNode node : tree.pathTo(range.begin)) {
      if (node.range().begin < range.begin) visit(node);
    }
    for (const SyntaxRecord& record : recordsIn(tree, range)) visit({&tree, &record});
    addKernelTimes(range);
    std::vector<InlayHint> hints = chooseWordings();
    std::erase_if(hints, [&](const InlayHint& hint) { return !overlaps(range, {hint.offset, hint.offset}); });
    std::stable_sort(hints.begin(), hints.end(),
                     [](const InlayHint& a, const InlayHint& b) { return a.offset < b.offset; });
    return hints;
  }

 private:
  void visit(SyntaxNode node) {
    if (isBinding(node)) addBinding(node);
    if (node.is(SyntaxKind::Binder) && node.range() != letBinder_) addBinder(node, {});
    if (node.is(SyntaxKind::FunctionDefinition) || node.is(SyntaxKind::Function)) addResultType(node);
    if (node.is(SyntaxKind::Block) && !document_.measurements.values.empty())
      addResultValues(node.lastChild());
  }

  void addBinding(SyntaxNode binding) {
    const SyntaxNode name = binding.child(0);
    const SyntaxNode value = binding.child(1);
    if (name.is(SyntaxKind::Binder)) {
      letBinder_ = name.range();
      addBinder(name, value);
    } else {
      addType(name.range().end, ": ", checked_.typeAt(value), {value});
    }
    addValues(value, binding.range().end);
  }

  void addBinder(SyntaxNode binder, SyntaxNode value) {
    if (!binder.annotation()) addType(binder.range().end, ": ", checked_.typeAt(binder), {binder, value});
  }

  void addResultType(SyntaxNode function) {
    const SyntaxNode signature = function.find(SyntaxKind::Signature);
    const Type type = checked_.typeAt(function);
    if (signature.annotation() || !type.is(TypeKind::Function)) return;
    addType(signature.range().end, "-> ", type.result(), {});
  }

  /// Adds nothing if one of the nodes has a comment with that type.
  void addType(uint32_t offset, std::string_view prefix, Type type,
               std::initializer_list<SyntaxNode> commented) {
    if (!type || type.is(TypeKind::Unknown) || type.is(TypeKind::Hole)) return;
    for (const SyntaxNode node : commented) {
      const SourceRange comment =
          node ? annotationAfter(document_.text(), node.range().end).type : SourceRange();
      if (comment.known() && checked_.typeIn(comment) == type) return;
    }
    candidates_.push_back({offset, Topic::Type, {std::string(prefix) + checked_.spell(type)}});
    const bool mayLackRoom =
        !document_.measurements.values.empty() || !document_.measurements.kernels.empty();
    if (mayLackRoom && type.isTensor() && type.rank() > 0)
      candidates_.back().wordings.push_back(std::string(prefix) + shapeText(type.shape()));
  }

  void addValues(SyntaxNode value, uint32_t offset) {
    const Measurements& measured = document_.measurements;
    const auto found = measured.values.find(withoutParentheses(value).range().begin);
    if (found == measured.values.end()) return;
    const char* note = measured.valuesAreFromRandomInputs ? " (random inputs)" : "";
    candidates_.push_back({offset, Topic::Values, wordingsOf(found->second, note)});
  }

  void addResultValues(SyntaxNode last) {
    if (last && last.isExpression()) addValues(last, withAnnotation(last).end);
  }

  /// A kernel's time stands on its main line, and its other lines point there.
  void addKernelTimes(SourceRange range) {
    const LineIndex& lines = document_.lines();
    const uint32_t first = lines.lineOf(range.begin), last = lines.lineOf(range.end);
    const std::vector<LineTime> times = document_.measurements.lineTimes();
    std::set<uint32_t> hinted;
    for (const LineTime& time : times) {
      if (time.line < first || time.line > last) continue;
      const char* note = &time == times.data() && times.size() > 1 ? ", slowest" : "";
      candidates_.push_back(
          {lines.lineEnd(time.line), Topic::Time, {describeTime(time.milliseconds, time.share) + note}});
      hinted.insert(time.line);
    }
    const auto& kernels = document_.measurements.kernels;
    for (auto entry = kernels.lower_bound(first); entry != kernels.end() && entry->first <= last; ++entry) {
      const auto& [line, kernel] = *entry;
      if (hinted.insert(line).second)
        candidates_.push_back(
            {lines.lineEnd(line), Topic::Fusion, {strFormat("with line {}", kernel.mainLine + 1)}});
    }
  }

  /// On a line with figures, each hint takes its fullest wording that still fits, or is left out.
  std::vector<InlayHint> chooseWordings() {
    std::stable_sort(candidates_.begin(), candidates_.end(),
                     [](const Candidate& a, const Candidate& b) { return a.topic < b.topic; });
    std::map<uint32_t, size_t> roomByLine;
    std::vector<InlayHint> hints;
    for (Candidate& candidate : candidates_) {
      const bool isType = candidate.topic == Topic::Type;
      const uint32_t line = document_.lines().lineOf(candidate.offset);
      auto wording = candidate.wordings.begin();
      if (!isType || roomByLine.contains(line)) {
        size_t& room = roomByLine.try_emplace(line, kRoomOnLine).first->second;
        wording = std::find_if(wording, candidate.wordings.end(),
                               [&](const std::string& text) { return countCodePoints(text) <= room; });
        if (wording == candidate.wordings.end()) continue;
        room -= countCodePoints(*wording);
      }
      hints.push_back({candidate.offset, std::move(*wording), isType});
    }
    return hints;
  }

  Document& document_;
  const Checked& checked_;
  /// The binder that the last `let` has dealt with.
  SourceRange letBinder_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<InlayHint> inlayHintsIn(Document& document, SourceRange range) {
  return HintCollector(document).collect(range);
}

}  // namespace baton::lsp
