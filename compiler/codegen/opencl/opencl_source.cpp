#include "compiler/codegen/opencl/opencl_source.h"

#include <cmath>

#include "core/loop/walk.h"
#include "core/support/error.h"

namespace baton::gpu {
namespace {

/// Many devices can only load and store 16-bit floats, so these are held as their bits.
constexpr std::string_view kPrelude = R"(#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

float from_float16(ushort bits) { return vload_half(0, (const __private half*)&bits); }
ushort to_float16(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (__private half*)&bits);
  return bits;
}
float from_bfloat16(ushort bits) { return as_float((uint)bits << 16); }
ushort to_bfloat16(float x) {
  const uint bits = as_uint(x);
  return isnan(x) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
float multiply_add_float(float a, float b, float c) {
#pragma OPENCL FP_CONTRACT ON
  return a * b + c;
}
)";

bool isShortFloat(DType dtype) { return dtype.isFloat() && dtype.bits == 16; }

std::string typeName(DType dtype) {
  const std::string_view integer = dtype.bits == 8    ? "char"
                                   : dtype.bits == 16 ? "short"
                                   : dtype.bits == 32 ? "int"
                                                      : "long";
  std::string name = strFormat("{}{}", dtype.isSigned() ? "" : "u", integer);
  if (dtype.isFloat() && dtype.bits > 16) name = dtype.bits == 32 ? "float" : "double";
  return dtype.lanes == 1 ? name : name + std::to_string(dtype.lanes);
}

std::string literal(const Scalar& constant) {
  const DType dtype = constant.dtype().element();
  if (constant.lanes() > 1) {
    const Scalar one = dtype.isFloat() ? Scalar::ofReal(dtype, constant.real())
                                       : Scalar::ofInteger(dtype, constant.integer());
    return strFormat("({})({})", typeName(constant.dtype()), literal(one));
  }
  if (isShortFloat(dtype)) return literal(bitcast(kUInt16, constant));
  if (dtype.isFloat() && !std::isfinite(constant.real()))
    return strFormat("({}){}", typeName(dtype),
                     std::isnan(constant.real()) ? "NAN"
                     : constant.real() < 0       ? "-INFINITY"
                                                 : "INFINITY");
  if (dtype.isFloat()) return strFormat("{:a}{}", constant.real(), dtype == kFloat32 ? "f" : "");
  const int64_t value = constant.integer();
  if (value < -INT32_MAX || value > INT32_MAX)
    return strFormat("({}){}UL", typeName(dtype), static_cast<uint64_t>(value));
  return dtype == kInt32 ? std::to_string(value) : strFormat("({}){}", typeName(dtype), value);
}

/// The same division in terms of C's, which must never see a divisor of 0 or -1.
Scalar safeDivision(Opcode op, const Scalar& a, const Scalar& b) {
  const Scalar zero = Scalar::ofInteger(a.dtype(), 0);
  const Scalar negates = a.dtype().isSigned() ? b == -1 : Scalar(false);
  const Scalar divisor = select(b == 0 || negates, zero + 1, b), rest = a % divisor;
  const bool floors = a.dtype().isSigned() && (op == Opcode::FloorDiv || op == Opcode::FloorMod);
  const Scalar adjusts = floors ? rest != 0 && (a < 0) != (b < 0) : Scalar(false);
  if (op == Opcode::Rem || op == Opcode::FloorMod) return rest + select(adjusts, b, zero);
  return select(b == 0, zero, select(negates, -a, a / divisor - cast(a.dtype(), adjusts)));
}

/// Leaves only operations that mean in C what they mean in the loop IR.
Scalar forC(const Scalar& /*before*/, const Scalar& value) {
  const Opcode op = value.op();
  if (op == Opcode::Cast) {
    const Scalar& from = value.operand(0);
    const bool staged = isShortFloat(value.dtype()) || isShortFloat(from.dtype());
    return staged ? cast(value.dtype(), cast(kFloat32, from)) : value;
  }
  if (!isBinary(op) && !isUnary(op) && op != Opcode::Fma) return value;
  const DType dtype = value.operand(0).dtype();
  if (isShortFloat(dtype)) {
    Index widened;
    for (const Scalar& operand : value.operands()) widened.push_back(cast(kFloat32, operand));
    return cast(value.dtype(), loop::withOperands(value, std::move(widened)));
  }
  if (dtype.isInteger() && op >= Opcode::Div && op <= Opcode::FloorMod)
    return safeDivision(op, value.operand(0), value.operand(1));
  return value;
}

std::string_view symbolOf(Opcode op) {
  constexpr std::pair<Opcode, std::string_view> kSymbols[] = {
      {Opcode::Add, "+"}, {Opcode::Sub, "-"}, {Opcode::Mul, "*"},  {Opcode::Div, "/"},
      {Opcode::Rem, "%"}, {Opcode::Min, "<"}, {Opcode::Max, ">"},  {Opcode::And, "&"},
      {Opcode::Or, "|"},  {Opcode::Xor, "^"}, {Opcode::Shl, "<<"}, {Opcode::Shr, ">>"},
      {Opcode::Eq, "=="}, {Opcode::Ne, "!="}, {Opcode::Lt, "<"},   {Opcode::Le, "<="}};
  for (const auto& [known, symbol] : kSymbols) {
    if (known == op) return symbol;
  }
  BATON_UNREACHABLE("the operation has a symbol in C");
}

/// Signed overflow is undefined in C, and short types would be promoted to signed ones.
std::string wrapping(DType dtype, const std::string& operand) {
  return strFormat("({}){}", dtype.bits == 64 ? "ulong" : "uint", operand);
}

std::string spellBinary(Opcode op, DType dtype, const std::string& a, const std::string& b) {
  if (op == Opcode::Pow) return strFormat("pow({}, {})", a, b);
  const std::string_view symbol = symbolOf(op);
  if (op == Opcode::Min || op == Opcode::Max)
    return strFormat("{}{} {} {} ? {} : {}", dtype.isFloat() ? "isnan(" + a + ") || " : "", a, symbol, b, a,
                     b);
  if (dtype.isFloat())
    return op == Opcode::Rem ? strFormat("fmod({}, {})", a, b) : strFormat("{} {} {}", a, symbol, b);
  if (op == Opcode::Shl || op == Opcode::Shr)
    return strFormat("{} {} ({} & {})", op == Opcode::Shl ? wrapping(dtype, a) : a, symbol, b,
                     dtype.bits - 1);
  return strFormat("{} {} {}", op <= Opcode::Mul ? wrapping(dtype, a) : a, symbol, b);
}

std::string spellUnary(Opcode op, DType dtype, const std::string& a) {
  switch (op) {
    case Opcode::Neg:
      return strFormat("-({})", dtype.isFloat() ? a : wrapping(dtype, a));
    case Opcode::Not:
      return (dtype.isBool() ? "!" : "~") + a;
    case Opcode::Abs:
      return dtype.isFloat() ? strFormat("fabs({})", a)
                             : strFormat("{0} < 0 ? -{1} : {0}", a, wrapping(dtype, a));
    case Opcode::RoundEven:
      return strFormat("rint({})", a);
    default:
      return strFormat("{}({})", opcodeName(op), a);
  }
}

std::string spellCast(DType to, DType from, const std::string& a) {
  if (isShortFloat(to)) return strFormat("to_{}({})", to, a);
  if (isShortFloat(from)) return strFormat("from_{}({})", from, a);
  if (to.isBool()) return a + " != 0";
  if (!from.isFloat() || to.isFloat()) return a;
  // Saturating conversions are specified to give 0 for NaN, but PoCL's do not.
  const std::string_view wide = to == kUInt64 ? "ulong" : "long";
  return strFormat("isnan({0}) ? 0 : convert_{1}_sat({0})", a, wide);
}

/// In memory any byte but 0 is true, and in a variable only 1 is.
std::string fromMemory(DType dtype, const std::string& bits) {
  return dtype.isBool() ? bits + " != 0" : bits;
}

class KernelWriter {
 public:
  KernelWriter(const Entry& entry, std::string& text) : entry_(entry), text_(text) {}

  void write() {
    std::vector<std::string> params;
    for (const Buffer& buffer : entry_.buffers)
      params.push_back(strFormat("__global uchar* {0}_memory, long {0}_offset", declare(buffer.node(), "b")));
    for (const Scalar& extent : entry_.extents) params.push_back("long " + declare(extent.node(), "n"));
    text_ += strFormat("\n__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\nvoid {}({}) {{\n",
                       entry_.threads, entry_.name, join(params));
    for (const Buffer& buffer : entry_.buffers)
      line("__global {0}* {1} = (__global {0}*)({1}_memory + {1}_offset);", typeName(buffer.dtype()),
           nameOf(buffer));
    if (entry_.sharedBytes > 0)
      line("__local uint4 shared[{}];", (entry_.sharedBytes + kVectorBytes - 1) / kVectorBytes);
    for (const Stmt& stmt : body_) writeStatement(stmt);
    text_ += "}\n";
  }

 private:
  /// An expression's name. One that reads memory holds only within its statement.
  struct Value {
    std::string name;
    bool readsMemory = false;
  };

  template <class... Args>
  void line(std::string_view pattern, const Args&... arguments) {
    text_.append(2 * depth_, ' ').append(strFormat(pattern, arguments...)) += '\n';
  }

  std::string declare(const void* key, std::string_view stem) {
    return (values_[key] = {strFormat("{}{}", stem, count_++)}).name;
  }
  std::string nameOf(const Buffer& buffer) const { return values_.get(buffer.node()).name; }

  void writeNested(const Block& block) {
    const size_t outer = named_.size();
    ++depth_;
    for (const Stmt& stmt : block) writeStatement(stmt);
    --depth_;
    for (; named_.size() > outer; named_.pop_back()) values_[named_.back()] = {};
  }

  void writeStatement(const Stmt& stmt) {
    for (; !fleeting_.empty(); fleeting_.pop_back()) values_[fleeting_.back()] = {};
    if (stmt.kind == Stmt::Kind::Allocate) return writeAllocation(stmt.buffer);
    if (primitiveOf(stmt.value) == Primitive::Barrier) return line("barrier(CLK_LOCAL_MEM_FENCE);");
    const std::string value = evaluate(stmt.value).name;
    switch (stmt.kind) {
      case Stmt::Kind::Let:
        values_[stmt.var.node()] = {value};
        return;
      case Stmt::Kind::Store:
        return line("{} = {};", element(stmt.buffer, evaluate(stmt.index[0]).name, stmt.value.dtype()),
                    value);
      case Stmt::Kind::For:
        line("for (long {0} = 0; {0} < {1}; ++{0}) {{", declare(stmt.var.node(), "i"), value);
        writeNested(stmt.body);
        return line("}}");
      case Stmt::Kind::If:
        line("if ({}) {{", value);
        writeNested(stmt.body);
        if (!stmt.otherwise.empty()) line("}} else {{");
        writeNested(stmt.otherwise);
        return line("}}");
      default:
        BATON_CHECK(stmt.kind == Stmt::Kind::Evaluate, "loops of unknown length stay on the host");
    }
  }

  void writeAllocation(const Buffer& buffer) {
    const std::string type = typeName(buffer.dtype()), name = declare(buffer.node(), "b");
    if (buffer.scope() != Scope::Shared) return line("{} {}[{}];", type, name, max(buffer.size(), 1));
    line("__local {0}* {1} = (__local {0}*)(shared + {2});", type, name,
         entry_.sharedOffsets.get(buffer.node()) / kVectorBytes);
  }

  std::string element(const Buffer& buffer, const std::string& position, DType dtype) const {
    if (dtype == buffer.dtype()) return strFormat("{}[{}]", nameOf(buffer), position);
    return strFormat("*({} {}*)({} + {})", buffer.scope() == Scope::Shared ? "__local" : "__global",
                     typeName(dtype), nameOf(buffer), position);
  }

  Value evaluate(const Scalar& value) {
    if (value.isConstant()) return {literal(value)};
    if (Value known = values_.get(value.node()); !known.name.empty()) return known;
    bool readsMemory = value.op() == Opcode::Load;
    std::vector<std::string> operands;
    for (const Scalar& operand : value.operands()) {
      Value part = evaluate(operand);
      readsMemory |= part.readsMemory;
      operands.push_back(std::move(part.name));
    }
    const std::string name = declare(value.node(), "v");
    line("const {} {} = {};", typeName(value.dtype()), name, spell(value, operands));
    (readsMemory ? fleeting_ : named_).push_back(value.node());
    return values_[value.node()] = {name, readsMemory};
  }

  std::string spell(const Scalar& value, const std::vector<std::string>& operands) const {
    const Opcode op = value.op();
    if (isBinary(op)) return spellBinary(op, value.operand(0).dtype(), operands[0], operands[1]);
    if (isUnary(op)) return spellUnary(op, value.dtype(), operands[0]);
    switch (op) {
      case Opcode::Load:
        return fromMemory(value.dtype(), element(value.node()->buffer, operands[0], value.dtype()));
      case Opcode::Select:
        return strFormat("{} ? {} : {}", operands[0], operands[1], operands[2]);
      case Opcode::Cast:
        return spellCast(value.dtype(), value.operand(0).dtype(), operands[0]);
      case Opcode::Bitcast:
        return fromMemory(value.dtype(), strFormat("as_{}({})", typeName(value.dtype()), operands[0]));
      case Opcode::Fma:
        return strFormat("{}({})", value.dtype() == kFloat32 ? "multiply_add_float" : "fma", join(operands));
      default:
        return spellPrimitive(value, operands);
    }
  }

  static std::string spellPrimitive(const Scalar& value, const std::vector<std::string>& operands) {
    const std::optional<Primitive> primitive = primitiveOf(value);
    if (primitive == Primitive::ThreadIndex) return "get_local_id(0)";
    if (primitive == Primitive::BlockIndex) return strFormat("get_group_id({})", value.operand(0));
    if (primitive == Primitive::Pack) return strFormat("({})({})", typeName(value.dtype()), join(operands));
    BATON_CHECK(primitive == Primitive::Lane, "a schedule for OpenCL uses only what OpenCL has");
    return strFormat("({}).s{:x}", operands[0], value.operand(1).integer());
  }

  const Entry& entry_;
  std::string& text_;
  const Block body_ = loop::Rewriter(forC)(entry_.body);
  PointerMap<Value> values_;
  /// The keys to forget at the end of a block, and at the end of a statement.
  std::vector<const void*> named_, fleeting_;
  int depth_ = 1;
  int count_ = 0;
};

}  // namespace

std::string writeOpenCl(std::span<const Entry> entries) {
  std::string text(kPrelude);
  for (const Entry& entry : entries) KernelWriter(entry, text).write();
  return text;
}

}  // namespace baton::gpu
