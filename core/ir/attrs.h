// The attributes of calls and functions.
#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/ir/dtype.h"
#include "core/ir/tensor.h"
#include "core/support/symbol.h"

namespace baton {

struct Attr;

class AttrValue {
 public:
  enum class Kind : uint8_t {
    None,
    Bool,
    Int,
    Float,
    String,  ///< Also dtypes and layouts.
    List,
    Record,  ///< `{"k"=1}`, or with a name in `text()`, `VirtualDevice(device_type=1)`.
    Tensor,  ///< A constant from the metadata.
    AnyDim,  ///< `?`.
    Opaque,  ///< Text that Baton keeps but has no value for, such as `meta[...]` without metadata.
  };

  AttrValue() = default;
  template <std::integral T>
  AttrValue(T value, DType dtype = kVoid)
      : kind_(std::same_as<T, bool> ? Kind::Bool : Kind::Int), dtype_(dtype), integer_(value) {}
  AttrValue(double value, DType dtype = kVoid) : kind_(Kind::Float), dtype_(dtype), real_(value) {}
  AttrValue(std::string text);
  AttrValue(const char* text) : AttrValue(std::string(text)) {}
  AttrValue(DType dtype) : AttrValue(dtype.isVoid() ? "" : dtype.str()) {}
  AttrValue(const std::vector<int64_t>& values);
  AttrValue(Tensor tensor);
  static AttrValue list(std::vector<AttrValue> items);
  static AttrValue record(std::string name, std::vector<Attr> fields);
  static AttrValue anyDim();
  static AttrValue opaque(std::string text);

  Kind kind() const { return kind_; }
  bool isNone() const { return kind_ == Kind::None; }
  bool isNumber() const { return kind_ == Kind::Bool || kind_ == Kind::Int || kind_ == Kind::Float; }
  /// The type that a number's suffix gave it, if any. It matters only for printing.
  DType literalType() const { return dtype_; }

  /// The three kinds of number convert to each other, and `?` is `kAnyDim`; anything else gives 0.
  int64_t integer() const;
  double real() const;
  /// These are empty for a value of another kind.
  const std::string& text() const;
  std::span<const AttrValue> items() const;
  std::span<const Attr> fields() const;
  const Tensor& tensor() const;
  /// A list's numbers. A lone number counts as a list of one.
  std::vector<int64_t> integers() const;
  std::vector<double> reals() const;

  /// By value: `1`, `1i64` and `True` are equal.
  bool operator==(const AttrValue& other) const;
  size_t hash() const;
  /// For messages. The printer has the spelling that reads back.
  std::string str() const;

 private:
  struct Payload;
  AttrValue(Kind kind, Payload payload);
  const Payload& payload() const;

  Kind kind_ = Kind::None;
  DType dtype_;
  union {
    int64_t integer_ = 0;
    double real_;
  };
  std::shared_ptr<const Payload> payload_;
};

struct Attr {
  Symbol name;
  AttrValue value;
  bool operator==(const Attr&) const = default;
};

/// An immutable list of attributes in the order they were written; copies share it.
class Attrs {
 public:
  Attrs() = default;
  Attrs(std::initializer_list<Attr> entries) : Attrs(std::vector<Attr>(entries)) {}
  explicit Attrs(std::vector<Attr> entries);

  const Attr* begin() const { return entries_ ? entries_->data() : nullptr; }
  const Attr* end() const { return begin() + size(); }
  size_t size() const { return entries_ ? entries_->size() : 0; }
  bool empty() const { return size() == 0; }
  const AttrValue* find(std::string_view name) const;
  /// Whether the attribute is present and neither null nor zero, as in `Primitive=1`.
  bool isSet(std::string_view name) const;
  Attrs with(Symbol name, AttrValue value) const;
  Attrs without(Symbol name) const;

  /// Both ignore order.
  bool operator==(const Attrs& other) const;
  size_t hash() const;

 private:
  std::shared_ptr<const std::vector<Attr>> entries_;
};

}  // namespace baton
