// Diagnostics for programs to read: JSON, GitHub's workflow commands and SARIF 2.1.0.
#include "project/report.h"

#include <map>
#include <nlohmann/json.hpp>

#include "core/support/characters.h"
#include "core/support/strings.h"
#include "project/explanations.h"
#include "project/json_text.h"

namespace baton {
namespace {

using Json = nlohmann::json;

struct Place {
  std::string file;
  LineColumn begin;
  LineColumn end;
};

Place placeOf(const FileReport& report, SourceRange range) {
  if (!report.file) return {};
  return {report.file->name(), report.file->locate(range.begin), report.file->locate(range.end)};
}

std::string dump(const Json& json) { return jsonText(json, 2) + "\n"; }

Json located(const Place& place, Json object) {
  object["line"] = place.begin.line;
  object["column"] = place.begin.column;
  object["end_line"] = place.end.line;
  object["end_column"] = place.end.column;
  return object;
}

Json jsonOf(const FileReport& report, const Diagnostic& diagnostic) {
  const Place place = placeOf(report, diagnostic.range);
  Json entry = located(place, {{"file", place.file},
                               {"severity", severityName(diagnostic.severity)},
                               {"code", diagnostic.code},
                               {"message", diagnostic.message}});
  if (!diagnostic.help.empty()) entry["help"] = diagnostic.help;
  for (const Label& label : diagnostic.labels)
    entry["labels"].push_back(located(placeOf(report, label.range), {{"message", label.message}}));
  for (const Fix& fix : diagnostic.fixes) {
    Json edits = Json::array();
    for (const TextEdit& edit : fix.edits)
      edits.push_back(located(placeOf(report, edit.range), {{"text", edit.text}}));
    entry["fixes"].push_back({{"title", fix.title}, {"safe", fix.safe}, {"edits", std::move(edits)}});
  }
  return entry;
}

std::string percentEncoded(std::string_view text, bool (*mustEscape)(unsigned char)) {
  std::string encoded;
  for (const unsigned char byte : text)
    encoded += mustEscape(byte) ? strFormat("%{:02X}", byte) : std::string(1, static_cast<char>(byte));
  return encoded;
}

std::string withHelp(const Diagnostic& diagnostic) {
  return diagnostic.message + (diagnostic.help.empty() ? "" : "\nhelp: " + diagnostic.help);
}

std::string annotationOf(const FileReport& report, const Diagnostic& diagnostic) {
  constexpr auto kInData = [](unsigned char byte) { return byte == '%' || byte < ' '; };
  constexpr auto kInProperty = [](unsigned char byte) {
    return byte == '%' || byte < ' ' || byte == ':' || byte == ',';
  };
  const Place place = placeOf(report, diagnostic.range);
  // GitHub drops an annotation that has columns and spans several lines.
  const std::string columns = place.begin.line == place.end.line
                                  ? strFormat(",col={},endColumn={}", place.begin.column, place.end.column)
                                  : "";
  return strFormat("::{} title=baton ({}),file={},line={},endLine={}{}::{}\n",
                   diagnostic.severity == Severity::Info ? "notice" : severityName(diagnostic.severity),
                   diagnostic.code, percentEncoded(place.file, kInProperty), place.begin.line, place.end.line,
                   columns, percentEncoded(withHelp(diagnostic), kInData));
}

/// SARIF reads brackets in a message as links, and braces as placeholders.
Json sarifText(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '[' || letter == ']' || letter == '\\') escaped += '\\';
    if (letter == '{' || letter == '}') escaped += letter;
    escaped += letter;
  }
  return {{"text", escaped}};
}

Json sarifArtifact(const FileReport& report) {
  constexpr auto kInUri = [](unsigned char byte) {
    const auto c = static_cast<char>(byte);
    return !isAsciiLetter(c) && !isDigit(c) && std::string_view("-._~/").find(c) == std::string_view::npos;
  };
  const std::string name = placeOf(report, {}).file;
  return {{"uri", (name.starts_with('/') ? "file://" : "") + percentEncoded(name, kInUri)}};
}

Json sarifRegion(const FileReport& report, SourceRange range) {
  const Place place = placeOf(report, range);
  return {{"startLine", place.begin.line},
          {"startColumn", place.begin.column},
          {"endLine", place.end.line},
          {"endColumn", place.end.column}};
}

Json sarifLocation(const FileReport& report, SourceRange range) {
  return {{"physicalLocation",
           {{"artifactLocation", sarifArtifact(report)}, {"region", sarifRegion(report, range)}}}};
}

Json sarifFix(const FileReport& report, const Fix& fix) {
  Json change{{"artifactLocation", sarifArtifact(report)}};
  for (const TextEdit& edit : fix.edits)
    change["replacements"].push_back(
        {{"deletedRegion", sarifRegion(report, edit.range)}, {"insertedContent", {{"text", edit.text}}}});
  return {{"description", sarifText(fix.title)}, {"artifactChanges", Json::array({std::move(change)})}};
}

Json sarifResult(const FileReport& report, const Diagnostic& diagnostic) {
  Json result{{"ruleId", diagnostic.code},
              {"level", diagnostic.severity == Severity::Info ? "note" : severityName(diagnostic.severity)},
              {"message", sarifText(withHelp(diagnostic))},
              {"locations", Json::array({sarifLocation(report, diagnostic.range)})}};
  for (const Label& label : diagnostic.labels) {
    Json location = sarifLocation(report, label.range);
    location["id"] = result["relatedLocations"].size();
    location["message"] = sarifText(label.message);
    result["relatedLocations"].push_back(std::move(location));
  }
  for (const Fix& fix : diagnostic.fixes) result["fixes"].push_back(sarifFix(report, fix));
  return result;
}

Json sarifLog(Json results) {
  std::map<std::string, Json> byCode;
  for (const Json& result : results) byCode.try_emplace(result["ruleId"]);
  Json rules = Json::array();
  for (const auto& entry : byCode) {
    rules.push_back({{"id", entry.first}});
    if (const Explanation* explanation = findExplanation(entry.first))
      rules.back()["shortDescription"] = sarifText(explanation->summary);
  }
  const Json run{{"tool", {{"driver", {{"name", "baton"}, {"rules", std::move(rules)}}}}},
                 {"columnKind", "unicodeCodePoints"},
                 {"results", std::move(results)}};
  return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({run})}};
}

}  // namespace

FileReport reportOn(std::shared_ptr<const SourceFile> file, Diagnostics diagnostics) {
  if (diagnostics.empty()) return {std::make_shared<SourceFile>(file->name(), ""), {}};
  return {std::move(file), std::move(diagnostics)};
}

std::string renderReports(std::span<const FileReport> reports, ReportFormat format, bool color) {
  std::string text;
  Json entries = Json::array();
  for (const FileReport& report : reports) {
    for (const Diagnostic& diagnostic : report.diagnostics) {
      if (format == ReportFormat::Text) text += renderDiagnostic(diagnostic, report.file.get(), color) + "\n";
      if (format == ReportFormat::GitHub) text += annotationOf(report, diagnostic);
      if (format == ReportFormat::Json) entries.push_back(jsonOf(report, diagnostic));
      if (format == ReportFormat::Sarif) entries.push_back(sarifResult(report, diagnostic));
    }
  }
  if (format == ReportFormat::Json) return dump(entries);
  return format == ReportFormat::Sarif ? dump(sarifLog(std::move(entries))) : text;
}

}  // namespace baton
