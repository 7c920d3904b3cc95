#include "core/text/print/kernel_printer.h"

#include <algorithm>

#include "core/ir/literals.h"
#include "core/loop/walk.h"
#include "core/support/characters.h"
#include "core/syntax/lexical.h"
#include "core/text/kernel_spelling.h"
#include "core/text/print/print_context.h"

namespace baton {
namespace {

using loop::Buffer;
using loop::Opcode;
using loop::Scalar;
using loop::Stmt;

/// A deeper expression is split over `%N` lines, so that neither printing nor reading nests far.
constexpr uint32_t kMaxInlineDepth = 24;
constexpr int kUnaryLevel = 7;

class KernelPrinter {
 public:
  explicit KernelPrinter(PrintContext& out) : out_(out), text_(out.text) {}

  void kernel(const loop::Kernel& kernel, const Attrs& attrs) {
    text_ += '(';
    // The extents are named first, so that a buffer never takes the name of one.
    for (const Buffer& param : kernel.params) {
      for (const Scalar& extent : param.shape()) {
        if (extent.node()) token(extent.node());
      }
    }
    out_.list(kernel.params, [&](const Buffer& param) { parameter(param); });
    out_.attrs(attrs);
    text_ += ") -> ";
    out_.type(kernel.type().result());
    text_ += ' ';
    out_.open();
    statements(kernel.body);
    out_.line();
    text_ += kernel.returnsTuple ? "return (" : "return ";
    out_.list(kernel.results, [&](const Buffer& result) { text_ += token(result.node()); });
    text_ += !kernel.returnsTuple ? ";" : kernel.results.size() == 1 ? ",);" : ");";
    out_.close();
  }

 private:
  void statements(const loop::Block& block) {
    for (const Stmt& stmt : block) statement(stmt);
  }

  template <class Named>
  const std::string& token(const Named* node) {
    return names_.bind(node, asIdentifier(node->name.str()));
  }

  void parameter(const Buffer& buffer) {
    text_ += token(buffer.node()) + ": ";
    if (buffer.rank() == 0) return out_.type(Type::scalar(buffer.dtype()));
    text_ += "Tensor[(";
    out_.list(buffer.shape(), [&](const Scalar& extent) {
      text_ += extent.node() ? token(extent.node()).substr(1) : extent.str();
    });
    text_ += "), " + buffer.dtype().str() + "]";
  }

  void block(const loop::Block& body) {
    const size_t depth = names_.depth();
    text_ += ' ';
    out_.open();
    statements(body);
    out_.close();
    names_.leave(depth);
  }

  void statement(const Stmt& stmt) {
    const size_t depth = names_.depth();
    const std::vector<Scalar> expressions = loop::expressionsOf(stmt);
    share(expressions);
    out_.line();
    switch (stmt.kind) {
      case Stmt::Kind::For:
        text_ +=
            strFormat("for {} in {}(", token(stmt.var.node()), kLoopKindNames[static_cast<int>(stmt.loop)]);
        scalar(stmt.value);
        text_ += ')';
        block(stmt.body);
        return names_.leave(depth);
      case Stmt::Kind::While:
      case Stmt::Kind::If:
        call(stmt.kind == Stmt::Kind::If ? "if " : "while ", {&stmt.value, 1});
        block(stmt.body);
        if (stmt.otherwise.empty()) return;
        text_ += " else";
        return block(stmt.otherwise);
      case Stmt::Kind::Let:
        text_ += "let " + token(stmt.var.node()) + " = ";
        scalar(stmt.value);
        break;
      case Stmt::Kind::Allocate:
        text_ += strFormat("{} {}: {}", kScopeNames[static_cast<int>(stmt.buffer.scope())],
                           token(stmt.buffer.node()), stmt.buffer.dtype());
        subscript(stmt.buffer.shape());
        break;
      case Stmt::Kind::Store:
        store(stmt);
        break;
      case Stmt::Kind::Evaluate:
        call("evaluate", {&stmt.value, 1});
        break;
    }
    text_ += ';';
  }

  void store(const Stmt& stmt) {
    const bool isMasked = !stmt.predicate.isNull() && !stmt.predicate.is(1);
    if (isMasked) text_ += "store(";
    text_ += token(stmt.buffer.node());
    subscript(stmt.index);
    text_ += isMasked ? ", " : " = ";
    scalar(stmt.value);
    if (!isMasked) return;
    text_ += ", ";
    scalar(stmt.predicate);
    text_ += ')';
  }

  /// Prints a `%N` line for each node that one statement uses twice, after the axes that those may mention.
  void share(const std::vector<Scalar>& roots) {
    numbers_ = {};
    PointerMap<uint32_t> uses, depths;
    std::vector<Scalar> nodes, lines;
    const auto count = [&](std::span<const Scalar> operands) {
      for (const Scalar& operand : operands) {
        if (operand.node()) ++uses[operand.node()];
      }
    };
    count(roots);
    loop::forEachNode(roots, [&](const Scalar& value) {
      count(value.operands());
      if (value.op() != Opcode::Var) nodes.push_back(value);
    });
    for (const Scalar& value : nodes) {
      uint32_t depth = 1;
      for (const Scalar& operand : value.operands())
        depth = std::max(depth, operand.node() ? depths.get(operand.node()) + 1 : 1);
      const bool hasLine = uses.get(value.node()) > 1 || depth > kMaxInlineDepth;
      if (hasLine) lines.push_back(value);
      depths[value.node()] = hasLine ? 0 : depth;
    }
    if (!lines.empty()) declareAxes(nodes);
    for (const Scalar& value : lines) {
      out_.line();
      text_ += strFormat("%{} = ", nextNumber_);
      scalar(value);
      text_ += ';';
      numbers_[value.node()] = ++nextNumber_;
    }
  }

  void declareAxes(const std::vector<Scalar>& nodes) {
    for (const Scalar& value : nodes) {
      for (size_t i = 1; value.op() == Opcode::Reduce && i < value.operands().size(); i += 2) {
        const size_t depth = names_.depth();
        const std::string& axis = token(value.operand(i).node());
        if (names_.depth() == depth) continue;
        out_.line();
        text_ += "axis " + axis + ";";
      }
    }
  }

  void list(std::span<const Scalar> values) {
    out_.list(values, [&](const Scalar& value) { scalar(value); });
  }

  void subscript(std::span<const Scalar> index) {
    text_ += '[';
    list(index);
    text_ += ']';
  }

  /// `before` and `after` are further arguments, with their commas.
  void call(std::string_view name, std::span<const Scalar> args, std::string_view before = {},
            std::string_view after = {}) {
    text_.append(name).append("(").append(before);
    list(args);
    text_.append(after).append(")");
  }

  void constant(const Scalar& value) {
    const DType dtype = value.dtype().element();
    if (value.lanes() != 1) text_ += "broadcast(";
    if (!value.isConstant()) {
      text_ += "unknown";
    } else if (dtype.isBool()) {
      text_ += value.is(0) ? "False" : "True";
    } else if (dtype.isFloat()) {
      text_ += spellReal(value.real(), dtype);
    } else {
      text_ += dtype == kUInt64 ? std::to_string(static_cast<uint64_t>(value.integer())) : value.str();
      if (dtype != kInt64) text_ += suffixOf(dtype);
    }
    if (value.lanes() != 1) text_ += strFormat(", {})", value.lanes());
  }

  /// `level` is that of the operator whose operand this is.
  void scalar(const Scalar& value, int level = 0) {
    if (!value.node()) return constant(value);
    if (const uint32_t number = numbers_.get(value.node())) {
      text_ += strFormat("%{}", number - 1);
      return;
    }
    const Opcode op = value.op();
    const bool isBool = value.dtype().isBool();
    const auto* infix =
        std::find_if(std::begin(kInfixOpcodes), std::end(kInfixOpcodes), [&](const InfixOpcode& row) {
          return row.op == op && (isBool || (op != Opcode::And && op != Opcode::Or));
        });
    if (infix != std::end(kInfixOpcodes)) {
      if (infix->level < level) text_ += '(';
      scalar(value.operand(0), infix->level);
      text_.append(" ").append(infix->symbol).append(" ");
      scalar(value.operand(1), infix->level + 1);
      if (infix->level < level) text_ += ')';
    } else if (op == Opcode::Neg || (op == Opcode::Not && isBool)) {
      text_ += op == Opcode::Neg ? '-' : '!';
      scalar(value.operand(0), kUnaryLevel);
    } else {
      operation(*value.node());
    }
  }

  void operation(const loop::Node& node) {
    const std::string_view name = loop::opcodeName(node.op);
    switch (node.op) {
      case Opcode::Var:
        text_ += token(&node);
        return;
      case Opcode::Load:
        return load(node);
      case Opcode::Reduce:
        return reduction(node);
      case Opcode::Check:
        return call(name, node.operands, {}, ", " + quote(node.name.str()));
      case Opcode::Cast:
        return call(node.dtype.element().str(), node.operands);
      case Opcode::Bitcast:
        return call(name, node.operands, node.dtype.str() + ", ");
      case Opcode::Broadcast:
      case Opcode::Ramp:
        return call(name, node.operands, {}, strFormat(", {}", node.dtype.lanes));
      case Opcode::Shuffle:
        return call(name, node.operands, {}, strFormat(", lanes({})", join(node.lanes)));
      case Opcode::Horizontal:
        return call(name, node.operands, strFormat("{}, ", loop::opcodeName(node.combiner)));
      case Opcode::Intrinsic:
        return call(
            name, node.operands,
            strFormat("{}, {}{}", quote(node.name.str()), node.dtype, node.operands.empty() ? "" : ", "));
      default:
        return call(name, node.operands);
    }
  }

  void load(const loop::Node& node) {
    const std::span<const Scalar> index = std::span(node.operands).first(node.operands.size() - 1);
    const Scalar& predicate = node.operands.back();
    const int lanes = node.dtype.lanes / node.buffer.dtype().lanes;
    int indexLanes = 1;
    for (const Scalar& entry : index) indexLanes = std::max(indexLanes, entry.lanes());
    const bool isPlain = lanes == indexLanes && predicate.is(1);
    if (!isPlain) text_ += "load(";
    text_ += token(node.buffer.node());
    subscript(index);
    if (isPlain) return;
    text_ += strFormat(", {}", lanes);
    if (!predicate.is(1)) {
      text_ += ", ";
      scalar(predicate);
    }
    text_ += ')';
  }

  void reduction(const loop::Node& node) {
    const size_t depth = names_.depth();
    text_ +=
        node.combiner == Opcode::Add ? "sum(" : strFormat("reduce({}, ", loop::opcodeName(node.combiner));
    for (size_t i = 1; i < node.operands.size(); i += 2) {
      text_ += token(node.operands[i].node()) + " < ";
      scalar(node.operands[i + 1], kUnaryLevel);
      text_ += ", ";
    }
    scalar(node.operands.front());
    text_ += ')';
    names_.leave(depth);
  }

  PrintContext& out_;
  std::string& text_;
  LocalNames names_;
  /// One more than the `N` of each node of the current statement that has a line.
  PointerMap<uint32_t> numbers_;
  uint32_t nextNumber_ = 0;
};

}  // namespace

void printKernel(PrintContext& out, const loop::Kernel& kernel, const Attrs& attrs) {
  KernelPrinter(out).kernel(kernel, attrs);
}

std::string printKernel(const loop::Kernel& kernel) {
  const Module empty;
  PrintContext out(empty, {});
  printKernel(out, kernel, {});
  return "prim def @kernel" + out.text;
}

}  // namespace baton
