#include "compiler/inspect/comparison.h"

#include <algorithm>
#include <map>

#include "core/ir/source_info.h"
#include "core/ops/dialect_operators.h"

namespace baton {
namespace {

constexpr double kNotableSaturation = 0.01;

void within(const std::shared_ptr<const SourceFile>& file, FunctionRef<void()> work) {
  try {
    work();
  } catch (ProgramError& error) {
    if (!error.file) error.file = file;
    throw;
  }
}

/// Integers can be set against floats only if their scale is known.
bool isComparable(const LayerGraph& a, const LayerGraph& b, const Pair& pair) {
  const auto isReal = [](const LayerGraph& graph, size_t activation) {
    return graph.siteOf(activation).type().dtype().isFloat() ||
           graph.activations[activation].encoding.has_value();
  };
  return isReal(a, pair.a) == isReal(b, pair.b);
}

}  // namespace

bool ComparisonReport::outputsAgree() const {
  return std::all_of(outputs.begin(), outputs.end(),
                     [&](const Difference& output) { return output.relativeError() <= tolerance; });
}

void ProbedProgram::build(const std::vector<size_t>& watched, int threads) {
  within(program.file, [&] {
    BuildSettings settings = program.settings;
    settings.functions = {"main"};
    const auto open = [&](const Module& module) {
      return Caller(Executable::load(std::make_shared<Artifact>(compileModule(module, settings)),
                                     program.file, probeExterns()),
                    threads);
    };
    plain = open(program.module);
    signature = plain->executable().signature("main");
    probed = open(withProbes(program.module, graph.sites, watched));
  });
}

std::vector<Tensor> ProbedProgram::run(std::span<const Tensor> inputs, Observer observer) {
  std::vector<Tensor> results;
  within(program.file, [&] {
    BATON_CHECK(plain && probed, "a side is built before it runs");
    results = plain->call(signature, inputs);
    observing(observer, [&] { probed->call(probed->executable().signature("main"), inputs); });
  });
  return results;
}

const Activation& ProbedProgram::result(size_t position) const {
  static const Activation kPlain;
  const std::optional<size_t> found =
      signature.hasVariableOutputs ? std::nullopt : graph.results.at(position);
  return found ? graph.activations[*found] : kPlain;
}

ComparisonReport::Place ProbedProgram::place(size_t activation) const {
  const ProbeSite& site = graph.siteOf(activation);
  const auto* call = site.node->tryAs<Call>();
  const std::string written(
      call && program.module.source ? program.file->text(program.module.source->headRange(*call)) : "");
  const std::string op = written.starts_with(kDialectPrefix) ? written
                         : call                              ? std::string(call->op->name)
                                                             : "";
  return {site.label(), op, site.type().dtype(), program.file->locate(site.node->range().begin)};
}

Comparison::Comparison(ComparedProgram a, ComparedProgram b, int threads)
    : sides_{std::make_unique<Side>(std::move(a)), std::make_unique<Side>(std::move(b))} {
  const LayerGraph &first = sides_[0]->graph, &second = sides_[1]->graph;
  pairs_ = pairActivations(first, second);
  std::erase_if(pairs_, [&](const Pair& pair) { return !isComparable(first, second, pair); });
  differences_.resize(pairs_.size());
  for (const auto& side : sides_) {
    std::vector<size_t> watched;
    for (const Pair& pair : pairs_)
      watched.push_back(side->graph.activations[side == sides_[0] ? pair.a : pair.b].site);
    side->build(watched, threads);
  }
}

void Comparison::run(std::span<const Tensor> inputsA, std::span<const Tensor> inputsB) {
  Side &a = *sides_[0], &b = *sides_[1];
  std::vector<std::vector<Tensor>> recorded(a.graph.sites.size());
  const std::vector<Tensor> resultsA =
      a.run(inputsA, [&](size_t site, const Tensor& value) { recorded[site].push_back(keptCopy(value)); });

  std::vector<std::vector<size_t>> pairsAt(b.graph.sites.size());
  for (size_t i = 0; i < pairs_.size(); ++i) pairsAt[b.graph.activations[pairs_[i].b].site].push_back(i);
  // A value that is computed several times is compared round by round.
  std::vector<size_t> rounds(pairs_.size());
  const std::vector<Tensor> resultsB = b.run(inputsB, [&](size_t site, const Tensor& value) {
    for (const size_t i : pairsAt[site]) {
      const Activation& reference = a.graph.activations[pairs_[i].a];
      const size_t round = rounds[i]++;
      if (round < recorded[reference.site].size())
        differences_[i].add(recorded[reference.site][round], reference, value,
                            b.graph.activations[pairs_[i].b]);
    }
  });
  for (size_t i = 0; i < pairs_.size(); ++i) {
    if (rounds[i] != recorded[a.graph.activations[pairs_[i].a].site].size()) differences_[i].addMismatch();
  }
  compareOutputs(resultsA, resultsB);
  ++runs_;
}

void Comparison::compareOutputs(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  outputs_.resize(std::max({outputs_.size(), a.size(), b.size()}));
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    if (i < a.size() && i < b.size()) {
      outputs_[i].add(a[i], sides_[0]->result(i), b[i], sides_[1]->result(i));
    } else {
      outputs_[i].addMismatch();
    }
  }
}

double Comparison::suitableTolerance() const {
  const Side &a = *sides_[0], &b = *sides_[1];
  const bool samePrecision = a.program.settings.options.precision == b.program.settings.options.precision;
  double tolerance = samePrecision ? kSameTypesTolerance : kNarrowFloatTolerance;
  for (const Pair& pair : pairs_) {
    const DType x = a.graph.siteOf(pair.a).type().dtype(), y = b.graph.siteOf(pair.b).type().dtype();
    if (x.isFloat() != y.isFloat()) return kQuantizedTolerance;
    if (x != y && x.isFloat() && std::min(x.bits, y.bits) < 32) tolerance = kNarrowFloatTolerance;
  }
  return tolerance;
}

Diagnostic Comparison::explain(size_t pair, double tolerance) const {
  const Side &a = *sides_[0], &b = *sides_[1];
  const Difference& difference = differences_[pair];
  const ComparisonReport::Place reference = a.place(pairs_[pair].a);
  const ProbeSite& site = b.graph.siteOf(pairs_[pair].b);
  Diagnostic report{.code = "values-part",
                    .message = strFormat("the first difference is here: `{}` differs from `{}` ({}:{}) {}",
                                         site.label(), reference.label, a.program.file->name(),
                                         reference.start.line, difference.describe(tolerance)),
                    .range = site.node->range()};
  if (const std::optional<Label>& conflict = b.graph.activations[pairs_[pair].b].conflict) {
    report.labels.push_back({conflict->range, "quantised here"});
    report.help = conflict->message;
  } else if (difference.saturatedShare() > kNotableSaturation) {
    report.help =
        strFormat("{:.1f}% of the values are saturated, so the type's range at this scale is too small",
                  100 * difference.saturatedShare());
  }
  return report;
}

std::optional<size_t> Comparison::firstPast(double tolerance, double growth) const {
  std::map<size_t, size_t> lastPair;
  for (size_t i = 0; i < pairs_.size(); ++i) lastPair[pairs_[i].layer] = i;
  double earlier = 0;
  for (size_t i = 0; i < pairs_.size(); ++i) {
    const size_t last = lastPair[pairs_[i].layer];
    const double error = std::min(differences_[i].relativeError(), differences_[last].relativeError());
    const bool misreads = sides_[1]->graph.activations[pairs_[i].b].conflict.has_value();
    if (error > tolerance && (misreads || error > growth * earlier)) return i;
    if (i == last) earlier = std::max(earlier, error);
  }
  return std::nullopt;
}

ComparisonReport Comparison::report(std::optional<double> tolerance) const {
  ComparisonReport report{sides_[0]->program, sides_[1]->program, runs_,
                          tolerance.value_or(suitableTolerance())};
  report.outputs = outputs_;
  report.outputNames = sides_[0]->signature.outputNames;
  while (report.outputNames.size() < outputs_.size())
    report.outputNames.push_back(resultKey(report.outputNames.size()));
  // Rounding alone can creep past the tolerance in a deep network, which must not hide a fault further on.
  const std::optional<size_t> sudden = firstPast(report.tolerance, kSuddenGrowth);
  const std::optional<size_t> parting = sudden ? sudden : firstPast(report.tolerance, 0);
  for (size_t i = 0; i < pairs_.size(); ++i) {
    if (differences_[i].empty()) continue;
    if (parting == i) report.parting = report.rows.size();
    report.rows.push_back(
        {sides_[0]->place(pairs_[i].a), sides_[1]->place(pairs_[i].b), pairs_[i].reason, differences_[i]});
  }
  if (!parting) return report;
  report.explanation = explain(*parting, report.tolerance);
  if (report.outputsAgree()) report.explanation.severity = Severity::Warning;
  if (!sudden && report.explanation.help.empty())
    report.explanation.help = "the error builds up gradually, and no one layer doubles it";
  return report;
}

}  // namespace baton
