#include "compiler/inspect/reference_comparison.h"

#include <algorithm>
#include <set>

#include "project/results.h"

namespace baton {

ReferenceComparison::ReferenceComparison(ComparedProgram program, std::string title, KeyedTensors& reference,
                                         int threads)
    : side_(std::move(program)), title_(std::move(title)) {
  const LayerGraph& graph = side_.graph;
  std::set<std::string> matched;
  std::vector<size_t> watched;
  // A layer's name stands for the last value that the layer computes, unless a binding has that name.
  for (const bool byLayer : {false, true}) {
    for (size_t i = graph.activations.size(); i-- > 0;) {
      const std::string& key = byLayer ? graph.activations[i].origin : graph.siteOf(i).name;
      const Tensor* expected =
          key.empty() || graph.siteOf(i).node->is<Var>() ? nullptr : reference.take({key});
      if (!expected || !matched.insert(key).second) continue;
      matches_.push_back({i, key, *expected});
      watched.push_back(graph.activations[i].site);
    }
  }
  std::ranges::stable_sort(matches_, {}, &Match::activation);
  const std::vector<std::string> names = outputNamesOf(*side_.program.module.find("main"));
  for (size_t i = 0; i < names.size(); ++i) {
    if (const Tensor* expected = reference.take({names[i], resultKey(i)})) outputs_[i] = *expected;
  }
  if (matches_.empty() && outputs_.empty())
    throw Error("no key of `{}` names a value of `{}`; it has {}", title_, side_.program.file->name(),
                listNames(reference.unusedKeys()));
  side_.build(watched, threads);
}

double ReferenceComparison::suitableTolerance() const {
  double tolerance = side_.program.settings.options.precision == Precision::Exact ? kSameTypesTolerance
                                                                                  : kNarrowFloatTolerance;
  for (size_t i = 0; i < side_.graph.activations.size(); ++i) {
    const DType dtype = side_.graph.siteOf(i).type().dtype();
    if (side_.graph.activations[i].family == "quantize") return kQuantizedTolerance;
    if (dtype.isFloat() && dtype.bits < 32) tolerance = kNarrowFloatTolerance;
  }
  return tolerance;
}

ComparisonReport ReferenceComparison::run(std::span<const Tensor> inputs, std::optional<double> tolerance) {
  ComparisonReport report{
      .a = {title_}, .b = side_.program, .runs = 1, .tolerance = tolerance.value_or(suitableTolerance())};
  std::multimap<size_t, size_t> rowsAt;
  for (const Match& match : matches_) {
    rowsAt.emplace(side_.graph.activations[match.activation].site, report.rows.size());
    report.rows.push_back(
        {{match.key, "", match.expected.dtype(), {0, 0}}, side_.place(match.activation), "name"});
  }
  // The other engine's integers are in the model's own encoding, and its floats are the real values.
  const auto measure = [](Difference& difference, const Tensor& expected, const Tensor& value,
                          const Activation& stored) {
    difference.add(expected, {.encoding = expected.dtype().isFloat() ? std::nullopt : stored.encoding}, value,
                   {.encoding = stored.encoding});
  };
  const std::vector<Tensor> results = side_.run(inputs, [&](size_t site, const Tensor& value) {
    for (auto [at, end] = rowsAt.equal_range(site); at != end; ++at) {
      const Match& match = matches_[at->second];
      measure(report.rows[at->second].difference, match.expected, value,
              side_.graph.activations[match.activation]);
    }
  });
  for (const auto& [position, expected] : outputs_) {
    if (position >= signature().outputNames.size()) continue;
    measure(report.outputs.emplace_back(), expected, results[position], side_.result(position));
    report.outputNames.push_back(signature().outputNames[position]);
  }
  findParting(report);
  return report;
}

void ReferenceComparison::findParting(ComparisonReport& report) const {
  double earlier = 0;
  bool isSudden = false;
  for (size_t i = 0; i < report.rows.size() && !isSudden; ++i) {
    const double error = report.rows[i].difference.relativeError();
    isSudden = error > report.tolerance && error > kSuddenGrowth * earlier;
    if (isSudden || (error > report.tolerance && !report.parting)) report.parting = i;
    earlier = std::max(earlier, error);
  }
  if (!report.parting) return;
  const ComparisonReport::Row& row = report.rows[*report.parting];
  const size_t activation = matches_[*report.parting].activation;
  const std::string& layer = side_.graph.activations[activation].origin;
  report.explanation = {.code = "values-part",
                        .message = strFormat("`{}` is the first value that differs from the reference, {}{}",
                                             row.a.label, row.difference.describe(report.tolerance),
                                             layer.empty() ? "" : strFormat(" (node `{}`)", layer)),
                        .range = side_.graph.siteOf(activation).node->range(),
                        .help = isSudden ? "" : "the error builds up gradually, and no one layer doubles it"};
}

}  // namespace baton
