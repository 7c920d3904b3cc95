#include "formats/onnx/inputs.h"

#include <algorithm>
#include <set>

#include "core/ir/extent.h"
#include "core/syntax/lexical.h"
#include "core/types/limits.h"

namespace baton::onnx {
namespace {

/// Works out the shapes of the inputs from the model and the options.
class InputShapes {
 public:
  InputShapes(ProgramBuilder& builder, const std::vector<Port>& inputs, const ImportOptions& options)
      : builder_(builder), options_(options) {
    std::vector<std::string> names;
    for (const Port& input : inputs) {
      names.push_back(input.name);
      if (options.shapes.contains(input.name)) fixNamedExtents(input, options.shapes.at(input.name));
    }
    const size_t inputCount = names.size();
    for (const Port& input : inputs) {
      for (const Port::Extent& extent : input.shape.value_or(std::vector<Port::Extent>())) {
        ++uses_[extent.name];
        if (!extent.name.empty() && !std::count(names.begin(), names.end(), extent.name))
          names.push_back(extent.name);
      }
    }
    for (const auto& [name, shape] : options.shapes) {
      const size_t position = std::find(names.begin(), names.end(), name) - names.begin();
      if (position == names.size())
        throw Error("the model has no input or dimension `{}`; it has {}", name, join(names));
      if (position < inputCount) continue;
      if (shape.size() != 1) throw Error("`{}` is a dimension, so it takes one number", name);
      fix(name, shape[0]);
    }
  }

  Index of(const Port& input) {
    const auto given = options_.shapes.find(input.name);
    const bool isGiven = given != options_.shapes.end();
    if (!input.shape && !isGiven) {
      throw Refusal("the input `{0}` has no shape; give one with `--shape {0}=1,3,224,224`", input.name);
    }
    Index shape;
    for (size_t axis = 0; axis < (isGiven ? given->second.size() : input.shape->size()); ++axis) {
      const Port::Extent extent = input.shape ? input.shape->at(axis) : Port::Extent();
      shape.push_back(isGiven && given->second[axis] >= 0 ? given->second[axis] : of(extent));
    }
    return shape;
  }

  /// The importer relies on extents of one name being equal, so where a name recurs, the signature keeps it
  /// and every run checks it.
  Type declared(const Port& input, const TensorInfo& info) {
    Shape shape = typeOf({info}).shape();
    for (size_t axis = 0; input.shape && axis < shape.size(); ++axis) {
      const Port::Extent& extent = input.shape->at(axis);
      if (shape[axis] >= 0 || !isNamed(extent) || uses_[extent.name] < 2) continue;
      const bool isWord = isIdentifier(extent.name) && extent.name.find('.') == std::string::npos;
      const auto position = std::distance(uses_.begin(), uses_.find(extent.name));
      shape[axis] = Extent::named(isWord ? extent.name : strFormat("extent_{}", position)).dim();
    }
    return Type::tensor(std::move(shape), info.dtype);
  }

 private:
  /// Some exporters write these for every extent that they do not know, so they tie nothing together.
  static bool isNamed(const Port::Extent& extent) {
    return extent.size < 0 && !extent.name.empty() && extent.name != "?" && extent.name != "None";
  }

  Scalar of(const Port::Extent& extent) {
    if (extent.size >= 0) return extent.size;
    if (!isNamed(extent)) return builder_.newExtent();
    if (!named_.contains(extent.name)) named_[extent.name] = builder_.newExtent();
    return named_[extent.name];
  }

  void fix(const std::string& name, int64_t size) {
    if (size < 0) return;
    const Scalar& earlier = named_.try_emplace(name, size).first->second;
    if (!earlier.is(size)) throw Error("the dimension `{}` is given as both {} and {}", name, earlier, size);
  }

  void fixNamedExtents(const Port& input, const Shape& shape) {
    if (!input.shape) return;
    if (input.shape->size() != shape.size()) {
      throw Error("the input `{}` has rank {}, but is given the shape {}", input.name, input.shape->size(),
                  shapeText(shape));
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Port::Extent& extent = input.shape->at(axis);
      if (isNamed(extent)) fix(extent.name, shape[axis]);
      if (extent.size < 0 || shape[axis] < 0 || extent.size == shape[axis]) continue;
      throw Error("the model fixes axis {} of `{}` at {}, so it cannot be {}", axis, input.name, extent.size,
                  shape[axis]);
    }
  }

  ProgramBuilder& builder_;
  const ImportOptions& options_;
  std::map<std::string, Scalar> named_;
  std::map<std::string, int> uses_;
};

/// The port, with the shape of its default where it states none that the default fits.
Port fittedTo(Port port, const Tensor& contents) {
  const auto fits = [](const Port::Extent& extent, int64_t size) {
    return extent.size < 0 || extent.size == size;
  };
  const Shape& shape = contents.shape();
  if (port.shape && std::equal(port.shape->begin(), port.shape->end(), shape.begin(), shape.end(), fits))
    return port;
  port.shape.emplace();
  for (const int64_t size : shape) port.shape->push_back({size});
  return port;
}

}  // namespace

Defaults defaultsOf(const Model& model) {
  // Before version 4 of the format, every initialiser had to be listed.
  if (model.irVersion < 4) return {};
  std::set<std::string_view> listed;
  for (const Port& port : model.graph.inputs) listed.insert(port.name);
  Defaults defaults;
  bool listsWeights = false;
  for (const StoredTensor& stored : model.graph.initializers) {
    if (!listed.contains(stored.name) || !stored.value || stored.type.packedBits != 0) continue;
    defaults.emplace(stored.name, *stored.value);
    listsWeights = listsWeights || stored.value->rank() > 1;
  }
  // Some exporters have kept that habit. Their weights become parameters in any case, and their lists of axes
  // and extents are not meant to change.
  if (listsWeights) {
    std::erase_if(defaults, [](const auto& entry) {
      return entry.second.rank() > 0 || entry.second.dtype() == kInt64;
    });
  }
  return defaults;
}

std::map<std::string, Value> declareInputs(ProgramBuilder& builder, const Graph& graph,
                                           const Defaults& defaults, const ImportOptions& options) {
  std::set<std::string_view> stored;
  for (const StoredTensor& initializer : graph.initializers) stored.insert(initializer.name);
  std::vector<Port> ports;
  std::copy_if(graph.inputs.begin(), graph.inputs.end(), std::back_inserter(ports),
               [&](const Port& port) { return !stored.contains(port.name); });
  for (const Port& port : graph.inputs) {
    if (!defaults.contains(port.name)) continue;
    ports.push_back(fittedTo(port, defaults.at(port.name)));
    builder.setDefault(port.name, defaults.at(port.name));
  }
  InputShapes shapes(builder, ports, options);
  std::map<std::string, Value> inputs;
  for (const Port& port : ports) {
    if (!port.isTensor) throw Refusal("the input `{}` is not a tensor, which is not supported", port.name);
    if (port.type.dtype.isVoid() || port.type.packedBits != 0) {
      throw Refusal("the input `{}` has the element type `{}`, which is not supported", port.name,
                    port.type.name);
    }
    const TensorInfo info{shapes.of(port), port.type.dtype};
    if (const std::optional<std::string> excess = shapePastLimit(typeOf({info}).shape())) {
      throw Refusal("the input `{}`: {}", port.name, *excess);
    }
    inputs[port.name] = builder.input(port.name, info, shapes.declared(port, info));
  }
  return inputs;
}

}  // namespace baton::onnx
