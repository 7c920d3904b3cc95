// Typed calls of a compiled Relay program from C++17.
#ifndef BATON_RUNTIME_HPP
#define BATON_RUNTIME_HPP

#ifndef BATON_RUNTIME_H
#include "baton.h"
#endif

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace baton::runtime {

class Error : public std::runtime_error {
 public:
  Error(BatonStatus kind, const std::string& message) : std::runtime_error(message), status(kind) {}
  explicit Error(const BatonError& error) : Error(error.status, placeOf(error) + error.message) {}

  BatonStatus status;

 private:
  static std::string placeOf(const BatonError& error) {
    if (error.line == 0) return "";
    return std::string(error.file) + ":" + std::to_string(error.line) + ":" + std::to_string(error.column) +
           ": ";
  }
};

/// A row-major tensor that owns its elements. Bools take a byte each.
template <class T>
struct Array {
  std::vector<int64_t> shape;
  std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> elements;
};

namespace detail {

template <class T>
constexpr DLDataType dtypeOf() {
  static_assert(std::is_arithmetic_v<T>,
                "a value is a number, an Array, a DLTensor or a std::tuple of those");
  const int code = std::is_same_v<T, bool>       ? int{kBatonBoolCode}
                   : std::is_floating_point_v<T> ? int{kDLFloat}
                   : std::is_signed_v<T>         ? int{kDLInt}
                                                 : int{kDLUInt};
  return {static_cast<uint8_t>(code), 8 * sizeof(T), 1};
}

inline size_t elementCount(const int64_t* shape, size_t rank) {
  size_t count = 1;
  for (size_t axis = 0; axis < rank; ++axis) count *= static_cast<size_t>(shape[axis]);
  return count;
}

/// The tensors that a call gave, which are taken one by one.
struct Results {
  std::string function;
  const DLTensor* tensors = nullptr;
  int32_t count = 0;
  int32_t taken = 0;

  [[noreturn]] void refuse(const std::string& fault) const {
    throw Error(kBatonBadArgument, "`@" + function + "` " + fault);
  }
  [[noreturn]] void refuseCount() const {
    refuse("gives " + std::to_string(count) + " tensor(s), which the type that was asked for does not hold");
  }

  const DLTensor& next() {
    if (taken == count) refuseCount();
    return tensors[taken++];
  }
  const DLTensor& next(DLDataType dtype) {
    const DLTensor& tensor = next();
    if (tensor.dtype.code != dtype.code || tensor.dtype.bits != dtype.bits)
      refuse("gives result " + std::to_string(taken - 1) + " another dtype than the one that was asked for");
    return tensor;
  }
};

/// How values of a C++ type become tensors, and come back from them.
template <class T>
struct Convert {
  static void pack(const T& value, std::vector<DLTensor>& tensors) {
    tensors.push_back({const_cast<T*>(&value), {kDLCPU, 0}, 0, dtypeOf<T>(), nullptr, nullptr, 0});
  }
  static T unpack(Results& results) {
    const DLTensor& tensor = results.next(dtypeOf<T>());
    if (tensor.ndim != 0) results.refuse("gives a tensor where a number was asked for");
    return *static_cast<const T*>(tensor.data);
  }
};

template <class T>
struct Convert<Array<T>> {
  static void pack(const Array<T>& array, std::vector<DLTensor>& tensors) {
    if (array.elements.size() != elementCount(array.shape.data(), array.shape.size()))
      throw Error(kBatonBadArgument, "input " + std::to_string(tensors.size()) +
                                         " has another number of elements than its shape says");
    auto& viewed = const_cast<Array<T>&>(array);
    tensors.push_back({viewed.elements.data(),
                       {kDLCPU, 0},
                       static_cast<int32_t>(array.shape.size()),
                       dtypeOf<T>(),
                       viewed.shape.data(),
                       nullptr,
                       0});
  }
  static Array<T> unpack(Results& results) {
    const DLTensor& tensor = results.next(dtypeOf<T>());
    const T* first = static_cast<const T*>(tensor.data);
    return {{tensor.shape, tensor.shape + tensor.ndim},
            {first, first + elementCount(tensor.shape, tensor.ndim)}};
  }
};

/// As a result, this views the context's memory until the next call.
template <>
struct Convert<DLTensor> {
  static void pack(const DLTensor& tensor, std::vector<DLTensor>& tensors) { tensors.push_back(tensor); }
  static DLTensor unpack(Results& results) { return results.next(); }
};

template <class... Fields>
struct Convert<std::tuple<Fields...>> {
  static void pack(const std::tuple<Fields...>& tuple, std::vector<DLTensor>& tensors) {
    std::apply([&](const Fields&... fields) { (Convert<Fields>::pack(fields, tensors), ...); }, tuple);
  }
  static std::tuple<Fields...> unpack([[maybe_unused]] Results& results) {
    return {Convert<Fields>::unpack(results)...};
  }
};

}  // namespace detail

/// One caller's context. Each thread needs its own.
class Context {
 public:
  /// 0 threads means one for each processor.
  explicit Context(const BatonModule& module, int32_t threads = 0) : module_(&module) {
    BatonError error;
    context_.reset(baton_open(module_, threads, &error));
    if (!context_) throw Error(error);
  }
  /// Lives within the caller's memory, as a static library must.
  Context(const BatonModule& module, void* memory, size_t bytes) : module_(&module) {
    BatonError error;
    context_.reset(baton_open_in(module_, memory, bytes, &error));
    if (!context_) throw Error(error);
  }

  /// Calls a function by its name. `Result` may be `void`, which drops whatever the function gives.
  template <class Result, class... Args>
  Result call(const std::string& name, const Args&... args) {
    inputs_.clear();
    (detail::Convert<Args>::pack(args, inputs_), ...);
    [[maybe_unused]] detail::Results results = run(name);
    if constexpr (!std::is_void_v<Result>) {
      Result result = detail::Convert<Result>::unpack(results);
      if (results.taken != results.count) results.refuseCount();
      return result;
    }
  }

  /// Restarts the random numbers, as `baton_seed` does.
  void seed(uint64_t seed) { baton_seed(get(), seed); }

  /// These are `baton_state`, `baton_set_state` and `baton_reset_state`, by name.
  const DLTensor* state(const std::string& name) const { return baton_state(get(), findState(name)); }
  template <class Value>
  void setState(const std::string& name, const Value& value) {
    std::vector<DLTensor> packed;
    detail::Convert<Value>::pack(value, packed);
    BatonError error;
    if (baton_set_state(get(), findState(name), &packed.at(0), &error) != kBatonOk) throw Error(error);
  }
  void resetState() { baton_reset_state(get()); }

  BatonContext* get() const { return context_.get(); }

 private:
  int32_t findState(const std::string& name) const {
    DLTensor described;
    for (int32_t position = 0; position < baton_state_count(module_); ++position) {
      if (name == baton_describe_state(module_, position, &described)) return position;
    }
    throw Error(kBatonBadArgument, "`" + name + "` is not a state of this module");
  }

  detail::Results run(const std::string& name) {
    detail::Results results{name};
    const int32_t function = baton_find(module_, name.c_str());
    if (function < 0) results.refuse("is not a function of this module");
    BatonError error;
    if (baton_call(get(), function, inputs_.data(), static_cast<int32_t>(inputs_.size()), nullptr, 0,
                   &error) != kBatonOk)
      throw Error(error);
    results.tensors = baton_results(get(), &results.count);
    return results;
  }

  const BatonModule* module_;
  std::unique_ptr<BatonContext, void (*)(BatonContext*)> context_{nullptr, baton_close};
  std::vector<DLTensor> inputs_;
};

}  // namespace baton::runtime

#endif  // BATON_RUNTIME_HPP
