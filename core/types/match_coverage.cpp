// Maranget's usefulness algorithm ("Warnings for pattern matching", 2007).
#include "core/types/match_coverage.h"

#include <algorithm>
#include <unordered_map>

namespace baton {
namespace {

/// The patterns still to be matched, last first. Null is a wildcard.
using Row = std::vector<const Pattern*>;
/// The text of one value for each column, last first.
using Witness = std::vector<std::string>;

bool isWild(const Pattern* pattern) {
  return !pattern || pattern->kind == Pattern::Kind::Wildcard || pattern->kind == Pattern::Kind::Var;
}

/// One way to build a value: a constructor, or with no name, a tuple.
struct Form {
  Symbol name;
  size_t arity = 0;

  static Form of(const Pattern& pattern) { return {pattern.constructor, pattern.fields.size()}; }
  bool operator==(const Form&) const = default;
};

/// The row for values of this form, with the first column opened into its fields; none if it cannot match.
std::optional<Row> opened(Row row, Form form) {
  const Pattern* head = row.back();
  if (!isWild(head) && Form::of(*head) != form) return std::nullopt;
  row.pop_back();
  for (size_t i = form.arity; i-- > 0;) row.push_back(isWild(head) ? nullptr : &head->fields[i]);
  return row;
}

void close(Witness& witness, Form form) {
  const Witness fields(witness.rbegin(), witness.rbegin() + form.arity);
  witness.resize(witness.size() - form.arity);
  const bool bare = fields.empty() && !form.name.empty();
  const bool single = fields.size() == 1 && form.name.empty();
  witness.push_back(form.name.str() + (bare ? "" : "(" + join(fields) + (single ? ",)" : ")")));
}

/// Rows sorted by their first column, so that each constructor meets only those that may match it.
class RowsByHead {
 public:
  void add(const Row& row) {
    (isWild(row.back()) ? wild_ : byName_[row.back()->constructor]).push_back(&row);
  }

  std::vector<Row> openedFor(Form form) {
    std::vector<Row> remaining;
    for (const auto* rows : {&byName_[form.name], &wild_}) {
      for (const Row* row : *rows) {
        if (auto inner = opened(*row, form)) remaining.push_back(std::move(*inner));
      }
    }
    return remaining;
  }

 private:
  std::unordered_map<Symbol, std::vector<const Row*>> byName_;
  std::vector<const Row*> wild_;
};

class Coverage {
 public:
  Coverage(const Module& module, size_t limit) : module_(module), limit_(limit) {}

  /// Values that `query` matches and no row does.
  std::vector<Witness> uncovered(const std::vector<Row>& rows, const Row& query, int depth = 0) {
    if (rows.empty()) return {Witness(query.size(), "_")};
    budget_ -= std::ssize(rows) * std::max<int64_t>(1, std::ssize(query));
    if (depth > kMaxDepth) budget_ = -1;
    const auto takesAll = [](const Row& row) { return std::all_of(row.begin(), row.end(), isWild); };
    if (gaveUp() || std::any_of(rows.begin(), rows.end(), takesAll)) return {};

    const std::vector<Form> forms = formsToTry(rows, query.back());
    RowsByHead byHead;
    for (const Row& row : rows) byHead.add(row);
    budget_ -= std::ssize(forms);
    std::vector<Witness> found;
    for (size_t i = 0; i < forms.size() && found.size() < limit_ && !gaveUp(); ++i) {
      const std::vector<Row> remaining = byHead.openedFor(forms[i]);
      for (Witness& witness : uncovered(remaining, *opened(query, forms[i]), depth + 1)) {
        close(witness, forms[i]);
        if (found.size() < limit_) found.push_back(std::move(witness));
      }
    }
    return found;
  }

  /// The problem is NP-hard, so past a fixed amount of work nothing is reported.
  bool gaveUp() const { return budget_ < 0; }

 private:
  static constexpr int kMaxDepth = 2000;

  std::vector<Form> formsToTry(const std::vector<Row>& rows, const Pattern* asked) const {
    if (!isWild(asked)) return {Form::of(*asked)};
    const auto specific =
        std::find_if(rows.begin(), rows.end(), [](const Row& row) { return !isWild(row.back()); });
    if (specific == rows.end()) return {{"_"}};
    const Pattern& sample = *specific->back();
    const DataTypeDef* dataType = module_.findDataType(sample.dataType);
    if (sample.kind == Pattern::Kind::Tuple || !dataType) return {Form::of(sample)};
    std::vector<Form> forms;
    for (const ConstructorDef& constructor : dataType->constructors)
      forms.push_back({constructor.name, constructor.fields.size()});
    return forms;
  }

  const Module& module_;
  size_t limit_;
  int64_t budget_ = 20'000'000;
};

std::vector<Row> rowsOf(const Match& match) {
  std::vector<Row> rows;
  for (const Match::Arm& arm : match.arms) rows.push_back({&arm.pattern});
  return rows;
}

}  // namespace

std::vector<std::string> unmatchedCases(const Match& match, const Module& module, size_t limit) {
  std::vector<std::string> cases;
  for (Witness& witness : Coverage(module, limit).uncovered(rowsOf(match), {nullptr}))
    cases.push_back(std::move(witness.front()));
  return cases;
}

std::vector<size_t> unreachableArms(const Match& match, const Module& module) {
  Coverage coverage(module, 1);
  const std::vector<Row> rows = rowsOf(match);
  RowsByHead earlier;
  std::vector<size_t> unreachable;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Form form = Form::of(*rows[i].back());
    const std::vector<Witness> values =
        isWild(rows[i].back()) ? coverage.uncovered({rows.data(), rows.data() + i}, rows[i])
                               : coverage.uncovered(earlier.openedFor(form), *opened(rows[i], form));
    if (coverage.gaveUp()) break;
    if (values.empty()) unreachable.push_back(i);
    earlier.add(rows[i]);
  }
  return unreachable;
}

}  // namespace baton
