#include "compiler/driver/remarks.h"

#include "compiler/lower/kernel_pass.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"

namespace baton {
namespace {

int64_t lineOf(const Module& module, const ExprNode& node) {
  return module.source->file()->lineOf(node.range().begin);
}

/// Meets each call of an operator or a function that has a place in the source.
void forEachCall(const Module& module, FunctionRef<void(const ExprNode&)> visit) {
  if (!module.source) return;
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if ((node->is<Call>() || node->is<Apply>()) && node->range().known()) visit(*node);
    }
  }
}

/// The lines that a kernel's call stands for; none for any other call.
Shape fusedLines(const ExprNode& call) {
  const AttrValue* lines = call.is<Apply>() ? call.as<Apply>().attrs.find("lines") : nullptr;
  return lines ? lines->integers() : Shape();
}

std::set<int64_t> linesWithCalls(const Module& module) {
  std::set<int64_t> lines;
  forEachCall(module, [&](const ExprNode& call) {
    lines.insert(lineOf(module, call));
    for (const int64_t line : fusedLines(call)) lines.insert(line);
  });
  return lines;
}

}  // namespace

void RemarkCollector::beforePass(const Pass& /*pass*/, const Module& module) {
  if (module_.source) return;
  module_ = module;
  lines_ = linesWithCalls(module);
}

void RemarkCollector::afterPass(const Pass& pass, const Module& /*before*/, const Module& after) {
  if (after.sameAs(module_)) return;
  module_ = after;
  const std::set<int64_t> earlier = std::exchange(lines_, linesWithCalls(after));
  for (const int64_t line : earlier) {
    if (!lines_.contains(line)) removedBy_[line] = pass.info().name;
  }
}

std::string RemarkCollector::report() const {
  std::map<int64_t, std::vector<std::string>> notes;
  for (const auto& [line, pass] : removedBy_) {
    if (!lines_.contains(line)) notes[line].push_back(strFormat("{} folded, merged or removed this", pass));
  }
  forEachCall(module_, [&](const ExprNode& node) {
    const int64_t line = lineOf(module_, node);
    if (const Call* call = node.tryAs<Call>()) {
      if (call->op->view || call->op->identity)
        notes[line].push_back(strFormat("`{}` moves no data", call->op->name));
      return;
    }
    const Apply& call = node.as<Apply>();
    if (fusedLines(call).empty() || !call.callee()->is<Global>())
      return notes[line].push_back("stays a call");
    const Symbol kernel = kernelNameOf(call);
    if (module_.find(kernel)->attrs.find("view_of"))
      return notes[line].push_back(strFormat("`{}` moves no data", kernel));
    notes[line].push_back(strFormat("became the kernel `{}`", kernel));
    if (const AttrValue* remarks = call.attrs.find("remarks")) {
      for (const AttrValue& remark : remarks->items())
        notes[line].push_back(strFormat("`{}` {}", kernel, remark.text()));
    }
    for (const int64_t other : fusedLines(call)) {
      if (other != line) notes[other].push_back(strFormat("fused into `{}` of line {}", kernel, line));
    }
  });
  std::string text;
  for (const auto& [line, texts] : notes) {
    for (const std::string& note : texts)
      text += strFormat("{}:{}: note: {}\n", module_.source->file()->name(), line, note);
  }
  return text;
}

}  // namespace baton
