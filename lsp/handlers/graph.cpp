// Baton's own requests, by which a client keeps a graph view in step with the text.
#include "lsp/graph/data_flow.h"
#include "lsp/graph/graph_page.h"
#include "lsp/graph/weight_values.h"
#include "lsp/handlers/handlers.h"

namespace baton::lsp {
namespace {

/// Weights can take gigabytes, so a live view asks for the values of those that it shows.
GraphOptions liveOptions(const Request& request) {
  const Json function = request.params["function"];
  return {.function = function.isString() ? function.string() : "main",
          .measurements = &request.document().measurements,
          .weightsPath = request.document().weightsPath(),
          .readsWeights = false};
}

JsonText page(Request& request) { return graphPage(request.document().checked(), liveOptions(request)); }

JsonText data(Request& request) { return graphData(request.document().checked(), liveOptions(request)); }

JsonText weights(Request& request) {
  const Checked& checked = request.document().checked();
  const Symbol function(request.params["function"].string());
  JsonText values = JsonText::object({});
  if (!checked.module.findFunction(function)) return values;
  const WeightValues stored(checked, request.document().weightsPath());
  const Json wanted = request.params["labels"];
  for (const FlowNode& box : dataFlowOf(checked.module, function)) {
    if (box.inputs.empty() && wanted.lists(box.label)) values.insert(box.label, stored.describe(*box.node));
  }
  return values;
}

}  // namespace

void addGraphHandlers(Handlers& handlers) {
  handlers.requests.insert(
      {{"baton/graphPage", page}, {"baton/graphData", data}, {"baton/graphWeights", weights}});
}

}  // namespace baton::lsp
