#include <nlohmann/json.hpp>

#include "compiler/inspect/reports.h"
#include "project/json_text.h"

namespace baton {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& value) { return jsonText(value) + "\n"; }

Json placeJson(const ComparisonReport::Place& place) {
  return {{"name", place.label},
          {"operator", place.op},
          {"dtype", place.dtype.str()},
          {"line", place.start.line},
          {"column", place.start.column}};
}

Json withMeasures(Json object, const Difference& difference) {
  object["relative_error"] = difference.relativeError();
  object["max_error"] = difference.greatestError();
  object["cosine"] = difference.cosine();
  object["saturated_share"] = difference.saturatedShare();
  object["non_finite_count"] = difference.nonFinite();
  object["mismatch"] = difference.hasMismatch();
  return object;
}

}  // namespace

std::string comparisonJson(const ComparisonReport& report) {
  Json layers = Json::array(), outputs = Json::array(), parting;
  for (const ComparisonReport::Row& row : report.rows)
    layers.push_back(withMeasures(
        {{"a", placeJson(row.a)}, {"b", placeJson(row.b)}, {"paired_by", row.pairedBy}}, row.difference));
  for (const Difference& output : report.outputs)
    outputs.push_back(withMeasures({{"name", report.outputNames[outputs.size()]}}, output));
  if (report.parting) {
    const LineColumn start = report.rows[*report.parting].b.start;
    parting = {{"layer", *report.parting},
               {"file", report.b.file->name()},
               {"line", start.line},
               {"column", start.column},
               {"message", report.explanation.message},
               {"help", report.explanation.help}};
  }
  return dump({{"a", report.a.title},
               {"b", report.b.title},
               {"inputs", report.runs},
               {"tolerance", report.tolerance},
               {"outputs_agree", report.outputsAgree()},
               {"first_parting", parting},
               {"layers", layers},
               {"outputs", outputs}});
}

std::string withSummaries(const std::string& object, const Inspection& inspection, const SourceFile& file) {
  Json values = Json::array();
  for (size_t i = 0; i < inspection.sites().size(); ++i) {
    const ProbeSite& site = inspection.sites()[i];
    const ValueSummary& summary = inspection.summaries()[i];
    if (summary.rounds == 0) continue;
    const LineColumn start = file.locate(site.node->range().begin);
    values.push_back({{"name", site.name},
                      {"function", site.function.str()},
                      {"field", site.field < 0 ? Json() : Json(site.field)},
                      {"line", start.line},
                      {"column", start.column},
                      {"min", summary.least},
                      {"max", summary.greatest},
                      {"mean", summary.mean()},
                      {"nan_count", summary.nans},
                      {"infinity_count", summary.infinities},
                      {"first_nan", inspection.firstNan() == i},
                      {"rounds", summary.rounds}});
  }
  Json report = Json::parse(object);
  report["values"] = std::move(values);
  return dump(report);
}

}  // namespace baton
