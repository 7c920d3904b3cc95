#include "core/ir/operator.h"

#include <algorithm>

namespace baton {

const AttrSpec* OpDef::findAttr(std::string_view attrName) const {
  const auto found =
      std::find_if(attrs.begin(), attrs.end(), [&](const AttrSpec& spec) { return spec.name == attrName; });
  return found == attrs.end() ? nullptr : &*found;
}

const AttrValue& AttrReader::attr(std::string_view name) const {
  if (const AttrValue* written = attrs_->find(name)) return *written;
  const AttrSpec* spec = op_->findAttr(name);
  return spec && spec->fallback ? *spec->fallback : kNone;
}

DType AttrReader::dtype(std::string_view name, DType otherwise) const {
  const DType parsed = DType::parse(text(name)).value_or(kVoid);
  return parsed.isVoid() ? otherwise : parsed;
}

}  // namespace baton
