// Reference counting for the immutable nodes of the IRs.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <functional>
#include <utility>

namespace baton {

/// The base of objects that `Ref` owns. Releasing a chain of any length uses constant stack.
class Counted {
 public:
  Counted() = default;
  Counted(const Counted& /*other*/) {}
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() = default;

  void retain() const { count_.fetch_add(1, std::memory_order_relaxed); }
  void release() const {
    if (count_.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy();
  }
  /// False if one `Ref` alone holds it. A walk meets such a node only once, so it need not remember it.
  bool isShared() const { return count_.load(std::memory_order_relaxed) > 1; }

 private:
  void destroy() const;
  mutable std::atomic<uint32_t> count_ = 0;
};

/// A shared pointer to an immutable node. It can be made from a plain pointer at any time.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(const T* node) : node_(node) {
    if (node_) node_->retain();
  }
  Ref(const Ref& other) : Ref(other.node_) {}
  Ref(Ref&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  template <class U>
    requires(!std::same_as<T, U> && std::convertible_to<const U*, const T*>)
  Ref(const Ref<U>& other) : Ref(other.get()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Ref() {
    if (node_) node_->release();
  }

  const T* get() const { return node_; }
  const T* operator->() const { return node_; }
  const T& operator*() const { return *node_; }
  explicit operator bool() const { return node_ != nullptr; }
  /// Identity, not structure.
  template <class U>
  bool operator==(const Ref<U>& other) const {
    return node_ == other.get();
  }

 private:
  const T* node_ = nullptr;
};

}  // namespace baton

template <class T>
struct std::hash<baton::Ref<T>> {
  size_t operator()(const baton::Ref<T>& ref) const { return std::hash<const void*>()(ref.get()); }
};
