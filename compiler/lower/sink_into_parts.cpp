#include "compiler/lower/sink_into_parts.h"

#include <algorithm>

#include "compiler/schedule/common/nest.h"
#include "core/loop/builder.h"

namespace baton {

using loop::Stmt;

void sinkIntoParts(loop::Kernel& kernel) {
  loop::Block& body = kernel.body;
  if (body.size() < 4 || body[body.size() - 2].kind != Stmt::Kind::Allocate) return;
  const std::optional<loop::Map> last = asMap(body.back());
  if (!last || !last->coversBuffer() || containsOp(last->store->value, loop::Opcode::Reduce)) return;

  std::vector<loop::Map> parts;
  for (size_t i = body.size() - 2; i-- > 0;) {
    const std::optional<loop::Map> part = asMap(body[i]);
    if (!part || (!parts.empty() && part->store->buffer != parts[0].store->buffer)) break;
    parts.insert(parts.begin(), *part);
  }
  const size_t first = body.size() - 2 - parts.size();
  if (parts.size() < 2 || first == 0) return;
  const loop::Buffer whole = parts[0].store->buffer;
  if (body[first - 1].kind != Stmt::Kind::Allocate || body[first - 1].buffer != whole ||
      !same(whole.shape(), last->extents) ||
      std::find(kernel.results.begin(), kernel.results.end(), whole) != kernel.results.end()) {
    return;
  }

  loop::Simplifier simplifier;
  simplifier.bindExtents(kernel);
  simplifier.bind(last->axes, last->extents);
  const loop::Scalar value = simplifier(last->store->value), element = simplifier(whole.at(last->axes));
  bool fits = true;
  const auto allowOnly = [&](const loop::Scalar& root, const loop::Scalar& allowed) {
    for (const loop::Scalar& load : schedule::loadsOf(root))
      fits &= load.node()->buffer != whole || same(load, allowed);
  };
  allowOnly(value, element);
  for (const loop::Map& part : parts) {
    allowOnly(part.store->value, {});
    fits &= part.store->index.size() == last->axes.size();
  }
  if (!fits) return;

  loop::Block sunk(body.begin(), body.begin() + static_cast<int64_t>(first) - 1);
  sunk.push_back(body[body.size() - 2]);
  loop::Builder builder(sunk);
  for (const loop::Map& part : parts) {
    builder.forEach(part.extents, [&](const loop::Index& at) {
      loop::Rewriter rename, place;
      rename.replace(part.axes, at);
      const loop::Index index = rename(part.store->index);
      place.replace(last->axes, index);
      place.replace(element, rename(part.store->value));
      builder.store(last->store->buffer, index, place(value), rename(part.store->predicate));
    });
  }
  body = std::move(sunk);
}

}  // namespace baton
