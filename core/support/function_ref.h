// A callback parameter that costs no allocation.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace baton {

template <class Signature>
class FunctionRef;

/// Refers to a callable without owning it, so it must not outlive the call that it was passed to.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
    requires(!std::same_as<Callable, FunctionRef> && std::is_invocable_r_v<Result, const Callable&, Args...>)
  FunctionRef(const Callable& callable)
      : callable_(reinterpret_cast<const void*>(&callable)), invoke_([](const void* target, Args... args) {
          return static_cast<Result>(
              (*reinterpret_cast<const Callable*>(const_cast<void*>(target)))(std::forward<Args>(args)...));
        }) {}

  Result operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args...);
};

}  // namespace baton
