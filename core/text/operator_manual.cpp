#include "core/text/operator_manual.h"

#include <map>

#include "core/text/printer.h"

namespace baton {
namespace {

constexpr std::string_view kOnlyTyped = "Baton checks its types, but cannot run it.";

std::string callForm(const OpDef& op) {
  std::vector<std::string> parts;
  for (const ArgSpec& arg : op.args) parts.emplace_back(arg.name);
  for (const AttrSpec& attr : op.attrs) {
    parts.push_back(strFormat("{}={}", attr.name, attr.fallback ? printAttrValue(*attr.fallback) : "..."));
  }
  return strFormat("{}({})", op.name, join(parts));
}

std::string purpose(const OpDef& op) {
  // The runtime gives seeds, so no loops compute them.
  const bool runs = op.lower || op.view || op.identity || op.name == "random.seed";
  return runs ? std::string(op.doc) : strFormat("{} {}", op.doc, kOnlyTyped);
}

std::string meaning(const AttrSpec& attr) {
  return attr.choices.empty() ? std::string(attr.doc)
                              : strFormat("{} One of `{}`.", attr.doc, join(attr.choices, "`, `"));
}

/// `nn` for `nn.relu` and `dyn.nn.pad`; empty for `add` and `dyn.reshape`.
std::string_view familyOf(std::string_view name) {
  if (name.starts_with("dyn.")) name.remove_prefix(4);
  return name.find('.') == std::string_view::npos ? "" : name.substr(0, name.find('.'));
}

}  // namespace

std::string listOperators(const OperatorSet& operators) {
  std::string text;
  for (const OpDef* op : operators.all()) {
    const size_t stop = op->doc.find(". ");
    text += strFormat("{:<32} {}\n", op->name,
                      op->doc.substr(0, stop == std::string_view::npos ? stop : stop + 1));
  }
  return text;
}

std::string explainOperator(const OpDef& op) {
  std::string text = strFormat("{}\n\n{}\n", callForm(op), purpose(op));
  if (!op.args.empty()) text += "\nArguments:\n";
  for (const ArgSpec& arg : op.args) text += strFormat("  {}: {}\n", arg.name, arg.doc);
  if (!op.attrs.empty()) text += "\nAttributes:\n";
  for (const AttrSpec& attr : op.attrs) text += strFormat("  {}: {}\n", attr.name, meaning(attr));
  return text;
}

std::string operatorManual(const OperatorSet& operators) {
  std::map<std::string_view, std::string> tables;
  for (const OpDef* op : operators.all()) {
    std::string cell;
    for (const char c : purpose(*op)) cell += c == '|' ? "\\|" : std::string(1, c);
    tables[familyOf(op->name)] += strFormat("| `{}` | {} |\n", callForm(*op), cell);
  }
  std::string text =
      "# Operators\n\n"
      "Each operator is shown with its arguments, then its attributes and their defaults; `...` marks one "
      "that is\n"
      "required. `baton operators NAME` explains each argument and attribute, as hover does in the editor.\n"
      "`baton operators --markdown` writes this page.\n";
  for (const auto& [family, rows] : tables) {
    const std::string title = family.empty() ? "Tensors" : strFormat("`{}`", family);
    text += strFormat("\n## {}\n\n| Call | Result |\n|---|---|\n{}", title, rows);
  }
  return text;
}

}  // namespace baton
