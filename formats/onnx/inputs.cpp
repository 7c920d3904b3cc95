#include "formats/onnx/inputs.h"

#include <algorithm>
#include <set>

#include "core/types/limits.h"
#include "formats/onnx/expand/graph.h"

namespace baton::onnx {
namespace {

/// The extents that the model and the options fix.
class FixedSizes {
 public:
  FixedSizes(const std::vector<Port>& inputs, const DimensionNames& dimensions, const ImportOptions& options)
      : dimensions_(dimensions), options_(options) {
    std::vector<std::string> names;
    for (const Port& input : inputs) names.push_back(input.name);
    const size_t inputCount = names.size();
    for (const Port& input : inputs) {
      for (const Port::Extent& extent : input.shape.value_or(std::vector<Port::Extent>())) {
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
      if (shape[0] >= 0) givenByName_[name] = shape[0];
    }
    for (const Port& input : inputs) {
      if (options.shapes.contains(input.name)) noteGivenShape(input, options.shapes.at(input.name));
    }
  }

  /// The input's shape, with `?` for what stays open.
  Shape of(const Port& input) const {
    const auto given = options_.shapes.find(input.name);
    const bool isGiven = given != options_.shapes.end();
    if (!input.shape && !isGiven) {
      throw Refusal("the input `{0}` has no shape; give one with `--shape {0}=1,3,224,224`", input.name);
    }
    Shape shape = isGiven ? given->second : Shape(input.shape->size(), kAnyDim);
    for (size_t axis = 0; input.shape && axis < shape.size(); ++axis) {
      const Port::Extent& extent = input.shape->at(axis);
      if (shape[axis] < 0) shape[axis] = extent.size >= 0 ? extent.size : ofDimension(extent.name);
    }
    return shape;
  }

  /// `?` unless the options fix it, by its name or by the shapes of inputs that agree on it.
  int64_t ofDimension(const std::string& name) const {
    if (givenByName_.contains(name)) return givenByName_.at(name);
    const auto sizes = givenInShapes_.find(name);
    return sizes != givenInShapes_.end() && sizes->second.size() == 1 ? *sizes->second.begin() : kAnyDim;
  }

 private:
  void noteGivenShape(const Port& input, const Shape& shape) {
    if (!input.shape) return;
    if (input.shape->size() != shape.size()) {
      throw Error("the input `{}` has rank {}, but is given the shape {}", input.name, input.shape->size(),
                  shapeText(shape));
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const auto& [size, name] = input.shape->at(axis);
      if (shape[axis] < 0 || size == shape[axis]) continue;
      if (size >= 0) {
        throw Error(
            "the model fixes axis {} of `{}` at {}, so it cannot be {}; `baton export --shape` changes a "
            "fixed size",
            axis, input.name, size, shape[axis]);
      }
      if (givenByName_.contains(name) && givenByName_[name] != shape[axis])
        throw Error("the dimension `{}` is given as both {} and {}", name, givenByName_[name], shape[axis]);
      if (!dimensions_.isPlaceholder(name)) givenInShapes_[name].insert(shape[axis]);
    }
  }

  const DimensionNames& dimensions_;
  const ImportOptions& options_;
  std::map<std::string, int64_t> givenByName_;
  std::map<std::string, std::set<int64_t>> givenInShapes_;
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
    if (!listed.contains(stored.name) || !stored.type.isComputable()) continue;
    defaults.emplace(stored.name, stored.value().value_or(Tensor()));
    listsWeights = listsWeights || stored.shape.size() > 1;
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

std::vector<Port> parametersOf(const Graph& graph, const Defaults& defaults) {
  std::set<std::string_view> stored;
  for (const StoredTensor& initializer : graph.initializers) stored.insert(initializer.name);
  std::vector<Port> ports;
  std::copy_if(graph.inputs.begin(), graph.inputs.end(), std::back_inserter(ports),
               [&](const Port& port) { return !stored.contains(port.name); });
  for (const Port& port : graph.inputs) {
    if (defaults.contains(port.name)) ports.push_back(fittedTo(port, defaults.at(port.name)));
  }
  return ports;
}

Inputs::Inputs(std::vector<Port> ports, const Defaults& defaults, const ImportOptions& options)
    : defaults_(defaults), ports_(std::move(ports)), dimensions_(ports_) {
  const FixedSizes fixed(ports_, dimensions_, options);
  const auto fixedOrOpen = [&](Extent dimension) {
    const int64_t size = fixed.ofDimension(dimension.name().str());
    return size >= 0 ? Extent(size) : dimension;
  };
  for (const Port& port : ports_) {
    if (!port.hasTensors) throw Refusal("the input `{}` is not a tensor, which is not supported", port.name);
    Shape& shape = shapes_.emplace_back(fixed.of(port));
    if (const std::optional<std::string> excess = shapePastLimit(shape))
      throw Refusal("the input `{}`: {}", port.name, *excess);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      Ties::Statement statement = dimensions_.statementOf(port.shape ? port.shape->at(axis).name : "");
      if (!statement.isPlaceholder) statement.extent = substitute(statement.extent, fixedOrOpen);
      shape[axis] = Extent::named(strFormat("axis{}", openAxes_.size())).dim();
      openAxes_.push_back({shapes_.size() - 1, axis, statement});
    }
  }
}

bool Inputs::mayHaveTies() const {
  ExtentSet stated;
  return std::ranges::any_of(openAxes_, [&](const OpenAxis& open) {
    return !stated.insert(open.statement.extent).second || !open.statement.extent.isName();
  });
}

Ties Inputs::statements() const {
  Ties ties;
  for (const OpenAxis& open : openAxes_) ties.addAxis(extentOf(open), open.statement);
  return ties;
}

std::optional<Ties> Inputs::findTies(const Model& model) const {
  ProgramBuilder trial(statements());
  try {
    if (mayHaveTies() || !defaults_.empty())
      convertGraph(trial, model.graph, {model.opsets, model.functions}, declare(trial));
    return trial.ties();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

Ties Inputs::tiesByName() const {
  Ties ties = statements();
  std::unordered_map<Extent, Extent> firstAxes;
  for (const OpenAxis& open : openAxes_) {
    const Extent first = firstAxes.try_emplace(open.statement.extent, extentOf(open)).first->second;
    ties.demand(first, extentOf(open), Ties::Stretching::Allowed);
  }
  return ties;
}

Ties Inputs::nameAxes(const Ties& ties) {
  std::unordered_map<Extent, Extent> names;
  for (const OpenAxis& open : openAxes_) {
    if (ties.settled(extentOf(open)) == extentOf(open))
      names[extentOf(open)] = dimensions_.newName(ports_[open.input], open.axis);
  }
  const auto renamed = [&](Extent axis) {
    return substitute(ties.settled(axis), [&](Extent untied) { return names.at(untied); });
  };
  for (const OpenAxis& open : openAxes_) shapes_[open.input][open.axis] = renamed(extentOf(open)).dim();
  return ties.withinBranches(renamed);
}

std::map<std::string, Value> Inputs::declare(ProgramBuilder& builder) const {
  std::map<std::string, Value> inputs;
  for (size_t i = 0; i < ports_.size(); ++i) {
    const Port& port = ports_[i];
    if (std::ranges::count(port.containers, Port::Container::Sequence) > 0)
      throw Refusal("the input `{}` is not a tensor, which is not supported", port.name);
    if (!port.type.isComputable())
      throw Refusal("the input `{}` has the element type `{}`, which is not supported", port.name,
                    port.type.name);
    inputs[port.name] = builder.input(port.name, Type::tensor(shapes_[i], port.type.dtype));
    if (defaults_.contains(port.name)) builder.setDefault(port.name, defaults_.at(port.name));
  }
  return inputs;
}

}  // namespace baton::onnx
