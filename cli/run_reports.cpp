#include "cli/run_reports.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "compiler/driver/c_header.h"
#include "compiler/driver/library.h"
#include "compiler/inspect/inspection.h"
#include "project/json_text.h"

namespace baton::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string jsonLine(const Json& value) { return jsonText(value) + "\n"; }

std::string sizeText(int64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  const auto kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? strFormat("{:.1f} KiB", kibibytes) : strFormat("{:.1f} MiB", kibibytes / 1024);
}

ValueSummary summarize(const Tensor& tensor) {
  ValueSummary summary;
  summary.add(tensor);
  return summary;
}

std::string summaryText(const ValueSummary& summary) {
  if (summary.finite == 0) return describeNonFinite(summary);
  return strFormat("from {:.6g} to {:.6g}, mean {:.6g}{}", summary.least, summary.greatest, summary.mean(),
                   summary.nans + summary.infinities > 0 ? ", apart from " + describeNonFinite(summary) : "");
}

std::string valuesText(const Tensor& tensor) {
  constexpr int64_t kMostWrittenOut = 16;
  if (tensor.size() > kMostWrittenOut) return summaryText(summarize(tensor));
  std::vector<std::string> values;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const DType dtype = tensor.dtype();
    values.push_back(dtype.isFloat()    ? strFormat("{:.6g}", tensor.real(i))
                     : dtype.isBool()   ? (tensor.integer(i) ? "True" : "False")
                     : dtype.isSigned() ? std::to_string(tensor.integer(i))
                                        : std::to_string(static_cast<uint64_t>(tensor.integer(i))));
  }
  return tensor.rank() == 0 ? values.front() : strFormat("[{}]", join(values));
}

std::string randomNote(const Inputs& inputs) {
  return inputs.random.empty() ? "" : strFormat("random values for {}\n", listNames(inputs.random));
}

/// `3-5, 9`.
std::string linesText(const std::vector<uint32_t>& lines) {
  std::vector<std::string> spans;
  for (size_t first = 0, last = 0; first < lines.size(); first = ++last) {
    while (last + 1 < lines.size() && lines[last + 1] == lines[last] + 1) ++last;
    spans.push_back(first == last ? std::to_string(lines[first])
                                  : strFormat("{}-{}", lines[first], lines[last]));
  }
  return join(spans);
}

double operationsPerSecond(const KernelTime& kernel) { return kernel.operations / kernel.milliseconds * 1e3; }

bool hasShareOfPeak(const KernelTime& kernel) { return kernel.operations > 0 && !kernel.onDevice; }

/// One kernel over all the places that call it, with the lines of the first.
struct ProfileRow {
  KernelTime total;
  int64_t places = 0;
};

/// The slowest first.
std::vector<ProfileRow> profileRows(const std::vector<KernelTime>& kernels) {
  std::vector<ProfileRow> rows;
  std::map<std::string_view, size_t> positions;
  for (const KernelTime& kernel : kernels) {
    const auto [entry, isNew] = positions.try_emplace(kernel.name, rows.size());
    if (isNew) rows.push_back({{kernel.name, kernel.lines, kernel.onDevice}});
    ProfileRow& row = rows[entry->second];
    row.total.milliseconds += kernel.milliseconds;
    row.total.operations += kernel.operations;
    ++row.places;
  }
  std::stable_sort(rows.begin(), rows.end(), [](const ProfileRow& a, const ProfileRow& b) {
    return a.total.milliseconds > b.total.milliseconds;
  });
  return rows;
}

std::string profileTable(const Timings& timings) {
  double total = 0;
  size_t nameWidth = 6;
  for (const KernelTime& kernel : timings.kernels) {
    total += kernel.milliseconds;
    nameWidth = std::max(nameWidth, kernel.name.size());
  }
  std::string text = strFormat("{:>9} {:>6} {:>6} {:>8} {:>5}  {:<6} {:<{}}  lines\n", "ms", "time", "places",
                               "GFLOP/s", "peak", "on", "kernel", nameWidth);
  for (const auto& [kernel, places] : profileRows(timings.kernels)) {
    const double speed = operationsPerSecond(kernel);
    text += strFormat(
        "{:9.4f} {:5.1f}% {:6} {:>8} {:>5}  {:<6} {:<{}}  {}{}\n", kernel.milliseconds,
        100 * kernel.milliseconds / total, places, speed > 0 ? strFormat("{:.1f}", speed / 1e9) : "",
        hasShareOfPeak(kernel) ? strFormat("{:.0f}%", 100 * speed / timings.peakOperations) : "",
        kernel.onDevice ? "device" : "host", kernel.name, nameWidth, linesText(kernel.lines),
        places > 1 ? ", ..." : "");
  }
  return text + strFormat("{:9.4f} in {}; the host's peak is {:.0f} GFLOP/s in float32\n\n", total,
                          counted(static_cast<int64_t>(timings.kernels.size()), "kernel"),
                          timings.peakOperations / 1e9);
}

Json profileJson(const Timings& timings) {
  Json kernels = Json::array();
  for (const KernelTime& kernel : timings.kernels) {
    kernels.push_back(
        {{"name", kernel.name},
         {"ms", kernel.milliseconds},
         {"lines", kernel.lines},
         {"on", kernel.onDevice ? "device" : "host"},
         {"operations", kernel.operations},
         {"share_of_peak",
          hasShareOfPeak(kernel) ? Json(operationsPerSecond(kernel) / timings.peakOperations) : Json()}});
  }
  return kernels;
}

}  // namespace

std::string describeLibrary(const BatonProgram& program, const std::string& path, bool asJson) {
  if (!asJson) {
    return strFormat("wrote {} and {}: code {}, weights {}, workspace {}{}{}\n", path, headerPathOf(path),
                     sizeText(program.code_bytes), sizeText(program.weight_bytes),
                     sizeText(fixedMemoryBytes(program)),
                     program.device_workspace_bytes
                         ? strFormat(", and {} on the device", sizeText(program.device_workspace_bytes))
                         : "",
                     program.layout_bytes ? ", plus what a call's sizes need" : "");
  }
  return jsonLine({{"library", path},
                   {"header", headerPathOf(path)},
                   {"code_bytes", program.code_bytes},
                   {"weight_bytes", program.weight_bytes},
                   {"workspace_bytes", fixedMemoryBytes(program)},
                   {"device_workspace_bytes", program.device_workspace_bytes}});
}

std::string describeResults(std::span<const Tensor> results, const Runnable& runnable, bool asJson) {
  const Inputs& inputs = runnable.inputs;
  const std::vector<std::string>& names = runnable.function.outputNames;
  std::string text = randomNote(inputs);
  Json outputs = Json::array();
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string key = resultKey(i), name = i < names.size() ? names[i] : key,
                      type = Type::of(results[i]).str();
    if (asJson) {
      const ValueSummary summary = summarize(results[i]);
      outputs.push_back({{"name", name},
                         {"key", key},
                         {"type", type},
                         {"min", summary.least},
                         {"max", summary.greatest},
                         {"mean", summary.mean()},
                         {"nan_count", summary.nans},
                         {"infinity_count", summary.infinities}});
    } else {
      text += strFormat("{}: {} = {}\n", name == key ? key : strFormat("{} ({})", key, name), type,
                        valuesText(results[i]));
    }
  }
  return asJson ? jsonLine({{"outputs", outputs}, {"random", inputs.random}}) : text;
}

std::string describeTimings(const Timings& timings, const Inputs& inputs, bool asJson) {
  const std::vector<double>& times = timings.milliseconds;
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  if (!asJson) {
    return strFormat("{}{}median {:.4g} ms, from {:.4g} to {:.4g}, over {} on {}\n", randomNote(inputs),
                     timings.kernels.empty() ? "" : profileTable(timings), median, times.front(),
                     times.back(), counted(static_cast<int64_t>(times.size()), "run"),
                     counted(timings.threads, "thread"));
  }
  Json report{{"median_ms", median},  {"min_ms", times.front()},    {"max_ms", times.back()},
              {"runs", times.size()}, {"threads", timings.threads}, {"random", inputs.random}};
  if (timings.peakOperations > 0) {
    report["peak_gflops"] = timings.peakOperations / 1e9;
    report["kernels"] = profileJson(timings);
  }
  return jsonLine(report);
}

}  // namespace baton::cli
