#include "core/passes/manager/remarks.h"

#include <algorithm>

#include "core/ir/source_info.h"

namespace baton {

PassRemarks* PassRemarks::of(const PassContext& context) {
  for (const std::shared_ptr<Instrument>& instrument : context.instruments) {
    if (auto* remarks = dynamic_cast<PassRemarks*>(instrument.get())) return remarks;
  }
  return nullptr;
}

void PassRemarks::add(const Module& module, const ExprNode& node, std::string text) {
  const SourceFile* file = module.source && node.range().known() ? module.source->file().get() : nullptr;
  const uint32_t line = file ? file->lineOf(node.range().begin) : 0;
  const std::string place = file ? strFormat("{}:{}: ", file->name(), line) : "";
  remarks_.push_back({line, strFormat("{}note: {}\n", place, text)});
}

std::string PassRemarks::report() const {
  std::vector<Remark> sorted = remarks_;
  std::ranges::stable_sort(sorted, {}, &Remark::line);
  std::string text;
  for (const Remark& remark : sorted) text += remark.text;
  return text;
}

}  // namespace baton
