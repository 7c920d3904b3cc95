#include "compiler/driver/c_header.h"

#include <set>

#include "compiler/driver/embedded.h"
#include "compiler/host/kernel_table.h"
#include "compiler/runtime/heap.h"
#include "compiler/runtime/inspect.h"
#include "core/support/characters.h"
#include "project/outputs.h"

namespace baton {
namespace {

/// The 16-bit floats are passed as their bits.
std::string cType(DType dtype) {
  if (dtype == kFloat32 || dtype == kFloat64) return dtype == kFloat32 ? "float" : "double";
  return strFormat("{}int{}_t", dtype.isSigned() ? "" : "u", int{dtype.bits});
}

/// Names from the program reach the header only as identifiers, never as they were written.
class Identifiers {
 public:
  std::string fresh(const std::string& name) {
    std::string identifier = asIdentifier(name);
    while (!taken_.insert(identifier).second) identifier += strFormat("_{}", taken_.size());
    return identifier;
  }

 private:
  std::set<std::string> taken_;
};

enum class Role : uint8_t { Input, Output };

class Wrapper {
 public:
  explicit Wrapper(const BatonProgram& program) : program_(program) {}

  /// Declares the tensors as parameters and as an array, and gives that array's arguments for `baton_call`.
  std::string add(BatonList types, Role role) {
    const bool isInput = role == Role::Input;
    const std::string array = isInput ? "inputs" : "outputs";
    std::string items;
    for (const BatonTensorType& described : itemsOf<BatonTensorType>(program_, types)) {
      const Type type = typeOf(program_, described);
      const std::string name =
          names_.fresh((isInput ? "in_" : "") + std::string(BATON_TEXT(&program_, described.name)));
      isStatic &= type.isStatic();
      comment += strFormat("///   {}: {}\n", name, type);
      params += strFormat("{}{}* {}, ", isInput ? "const " : "", cType(type.dtype()), name);
      std::string shape = "NULL";
      if (type.rank() > 0) {
        shape = names_.fresh(name + "_shape");
        body += strFormat("  int64_t {}[] = {{{}}};\n", shape, join(type.shape()));
      }
      items += strFormat("      {{(void*){}, {{kDLCPU, 0}}, {}, {{{}, {}, 1}}, {}, NULL, 0}},\n", name,
                         type.rank(), int{described.dtype.code}, int{described.dtype.bits}, shape);
    }
    if (types.count == 0) return "NULL, 0";
    body += strFormat("  DLTensor {}[] = {{\n{}  }};\n", array, items);
    return strFormat("{}, {}", array, types.count);
  }

  bool isStatic = true;
  std::string comment, params, body;

 private:
  const BatonProgram& program_;
  Identifiers names_;
};

std::string describeFunction(const BatonProgram& program, const BatonEntry& entry, size_t number,
                             const std::string& name, const std::string& numberName) {
  Wrapper wrapper(program);
  const std::string inputs = wrapper.add(entry.inputs, Role::Input),
                    outputs = wrapper.add(entry.outputs, Role::Output);
  const std::string heading =
      strFormat("\n/// Function {}.\n{}enum {{ {} = {} }};\n", number, wrapper.comment, numberName, number);
  if (!wrapper.isStatic || entry.variable_outputs) return heading;
  return strFormat(
      "{}static inline BatonStatus {}(BatonContext* context, {}BatonError* error) {{\n"
      "{}  return baton_call(context, {}, {}, {}, error);\n}}\n",
      heading, name, wrapper.params, wrapper.body, numberName, inputs, outputs);
}

int64_t heapBytesOf(const BatonProgram& program, const BatonTensorType& described) {
  const Type type = typeOf(program, described);
  const int64_t count = std::min(elementCount(type.shape()).value_or(0), kBatonMostBytes / 8);
  return static_cast<int64_t>(baton_class_bytes(baton_size_class(count * type.dtype().bytes())));
}

/// Of the plans' outputs that go to the caller, and of the others.
struct PlanOutputBytes {
  int64_t returned = 0;
  int64_t inner = 0;
};

PlanOutputBytes planOutputBytes(const BatonProgram& program) {
  PlanOutputBytes bytes;
  for (const BatonPlan& plan : itemsOf<BatonPlan>(program, program.plans)) {
    for (const BatonPlanTensor& output : itemsOf<BatonPlanTensor>(program, plan.outputs)) {
      if (output.viewed >= 0) continue;
      (output.returned_as >= 0 ? bytes.returned : bytes.inner) += heapBytesOf(program, output.type);
    }
  }
  return bytes;
}

}  // namespace

int64_t fixedMemoryBytes(const BatonProgram& program) {
  // Each register may hold a tensor's description or a record, and have its share of the stack and of the
  // arrays of results, which grow by doubling.
  constexpr int64_t kBytesForEachValue = 768, kSpareBytes = 4096;
  int64_t bytes = static_cast<int64_t>(baton_fixed_context_bytes(&program)) + kSpareBytes;
  for (const BatonFunction& function : itemsOf<BatonFunction>(program, program.functions))
    bytes += kBytesForEachValue * function.register_count;
  for (const BatonEntry& entry : itemsOf<BatonEntry>(program, program.entries))
    bytes += kBytesForEachValue * entry.outputs.count;
  const std::span<const BatonKernel> kernels = itemsOf<BatonKernel>(program, program.kernels);
  for (const BatonSite& site : itemsOf<BatonSite>(program, program.sites)) {
    if (site.kernel < 0 || !kernels[site.kernel].is_extern) continue;
    for (const BatonTensorType& result : itemsOf<BatonTensorType>(program, kernels[site.kernel].results))
      bytes += heapBytesOf(program, result);
  }
  // A state needs its own memory, and that of the result that replaces it.
  for (const BatonTensorType& state : itemsOf<BatonTensorType>(program, program.states))
    bytes += 2 * heapBytesOf(program, state) + kBytesForEachValue;
  // A function that others call cannot write into the caller's memory.
  const bool hasInnerCalls = program.functions.count > program.entries.count || program.entries.count > 1;
  const PlanOutputBytes outputs = planOutputBytes(program);
  return bytes + outputs.inner + (hasInnerCalls ? outputs.returned : 0);
}

std::string cHeader(const BatonProgram& program, const std::string& name) {
  std::string text = strFormat(
      R"({0} The library's own declarations are at the end.
{1}
#if defined(__cplusplus) && __cplusplus >= 201703L && defined(__cpp_exceptions)
{2}#endif

#ifndef BATON_LIBRARY_{3}
#define BATON_LIBRARY_{3}

#ifdef __cplusplus
extern "C" const BatonModule {3}_module;
#else
extern const BatonModule {3}_module;
#endif

/// Enough for `baton_open_in`, unless the program has control flow or dynamic shapes.
#define {3}_memory_bytes ((size_t){4})
/// What to add to that if the results are left to the context.
#define {3}_result_bytes ((size_t){5})
)",
      kHeaderMark, *embeddedFile("baton.h"), *embeddedFile("baton.hpp"), name, fixedMemoryBytes(program),
      planOutputBytes(program).returned);
  Identifiers names;
  for (const char* taken : {"_module", "_memory_bytes", "_result_bytes"}) names.fresh(name + taken);
  const std::span<const BatonEntry> entries = itemsOf<BatonEntry>(program, program.entries);
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string function = names.fresh(name + "_" + BATON_TEXT(&program, entries[i].name));
    text += describeFunction(program, entries[i], i, function, names.fresh(function + "_number"));
  }
  return text + "\n#endif\n";
}

}  // namespace baton
