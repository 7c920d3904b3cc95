#include "lsp/graph/graph_page.h"

namespace baton::lsp {
namespace {

constexpr char kPage[] =
#include "graph_page.inc"
    ;
constexpr std::string_view kDataSlot = "{{graph}}";

}  // namespace

std::string graphPage(const Program& program, const GraphOptions& options) {
  const JsonText data = graphData(program, options);
  const std::string_view layout(kPage, sizeof kPage - 1);
  const size_t slot = layout.find(kDataSlot);
  std::string page(layout.substr(0, slot));
  for (const char letter : data.str()) {
    // Without a `<`, no name can end the script element that holds the data.
    letter == '<' ? page.append("\\u003c") : page.append(1, letter);
  }
  return page.append(layout.substr(slot + kDataSlot.size()));
}

}  // namespace baton::lsp
