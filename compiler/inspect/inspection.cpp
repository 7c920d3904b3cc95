#include "compiler/inspect/inspection.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/ir/traverse.h"
#include "core/support/table.h"

namespace baton {
namespace {

Shape firstNonFinite(const Tensor& value) {
  int64_t position = 0;
  while (std::isfinite(value.real(position))) ++position;
  Shape index(value.rank());
  for (int axis = value.rank() - 1; axis >= 0; --axis) {
    index[axis] = position % value.shape()[axis];
    position /= value.shape()[axis];
  }
  return index;
}

}  // namespace

std::string describeNonFinite(const ValueSummary& summary) {
  const std::string nans = counted(summary.nans, "NaN");
  const std::string infinities =
      strFormat("{} {}", summary.infinities, summary.infinities == 1 ? "infinity" : "infinities");
  return summary.infinities == 0 ? nans : summary.nans == 0 ? infinities : nans + " and " + infinities;
}

Inspection::Inspection(const Module& module, InspectOptions options)
    : options_(std::move(options)),
      sites_(probeSites(module)),
      keys_(sites_.size()),
      summaries_(sites_.size()) {
  if (options_.dump) chooseKeys();
  std::vector<size_t> watched;
  for (size_t site = 0; site < sites_.size(); ++site) {
    if (options_.summarize || !keys_[site].empty() ||
        (options_.checkNan && sites_[site].type().dtype().isFloat()))
      watched.push_back(site);
  }
  probed_ = withProbes(module, sites_, watched);
}

void Inspection::chooseKeys() {
  const std::set<std::string> wanted(options_.only.begin(), options_.only.end());
  std::set<std::string> bindings;
  std::map<std::string, int> namesakes;
  for (size_t i = 0; i < sites_.size(); ++i) {
    const ProbeSite& site = sites_[i];
    if (site.name.empty() || site.node->is<Var>()) continue;
    const std::string binding = site.field < 0 ? site.name : site.name.substr(0, site.name.rfind('.'));
    const std::string key =
        site.function == Symbol("main") ? site.name : strFormat("{}/{}", site.function, site.name);
    const int number = ++namesakes[key];
    bindings.insert(binding);
    if (wanted.empty() || wanted.contains(binding))
      keys_[i] = number == 1 ? key : strFormat("{}@{}", key, number);
  }
  for (const std::string& name : wanted) {
    if (bindings.contains(name)) continue;
    const std::optional<std::string> close =
        closestMatch(name, std::vector(bindings.begin(), bindings.end()));
    throw Error("the program computes no tensor that is bound to `%{}`{}", name,
                close ? strFormat("; did you mean `%{}`?", *close) : "");
  }
}

void Inspection::watch(FunctionRef<void()> run) {
  observing([&](size_t site, const Tensor& value) { observe(site, value); }, run);
}

void Inspection::observe(size_t site, const Tensor& value) {
  ValueSummary& summary = summaries_[site];
  summary.add(value);
  if (summary.nans > 0 && !firstNan_) firstNan_ = site;
  if (!keys_[site].empty())
    dumped_[summary.rounds == 1 ? keys_[site] : strFormat("{}#{}", keys_[site], summary.rounds)] =
        keptCopy(value);
  if (options_.checkNan && summary.nans + summary.infinities > 0) reportNonFinite(site, value);
}

void Inspection::reportNonFinite(size_t site, const Tensor& value) const {
  const ProbeSite& place = sites_[site];
  const ValueSummary& summary = summaries_[site];
  Diagnostic report{.code = "non-finite-value", .range = place.node->range()};
  report.message = strFormat("{}`{}` has {} among {}", place.node->is<Var>() ? "the input " : "",
                             place.label(), describeNonFinite(summary), counted(value.size(), "element"));
  if (value.rank() > 0) report.message += strFormat(", the first at {}", shapeText(firstNonFinite(value)));
  if (summary.rounds > 1) report.message += strFormat(", in round {}", summary.rounds);
  const std::span<const Expr> operands = place.node->children();
  for (size_t i = 0; i < sites_.size(); ++i) {
    if (summaries_[i].finite == 0 ||
        std::find(operands.begin(), operands.end(), sites_[i].node) == operands.end())
      continue;
    report.labels.push_back(
        {sites_[i].node->range(), strFormat("this operand ranged from {:.6g} to {:.6g}", summaries_[i].least,
                                            summaries_[i].greatest)});
  }
  if (value.dtype() == kFloat16 && summary.infinities > 0) report.help = "float16 holds nothing above 65504";
  throw ProgramError({std::move(report)});
}

std::string Inspection::summaryTable(const SourceFile& file) const {
  TableRows rows{{"value", "type", "line", "min", "max", "mean", "NaNs", "infinities"}};
  for (size_t site = 0; site < sites_.size(); ++site) {
    const ValueSummary& summary = summaries_[site];
    if (summary.rounds == 0) continue;
    const auto number = [&](double value) { return summary.finite > 0 ? strFormat("{:.6g}", value) : "-"; };
    rows.push_back({sites_[site].label(), sites_[site].type().str(),
                    std::to_string(file.lineOf(sites_[site].node->range().begin)), number(summary.least),
                    number(summary.greatest), number(summary.mean()), std::to_string(summary.nans),
                    std::to_string(summary.infinities)});
  }
  return alignedTable(rows, 2);
}

}  // namespace baton
