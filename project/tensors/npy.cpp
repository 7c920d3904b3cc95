// NumPy's format for one array: a Python dictionary as text, then the elements.
#include <algorithm>
#include <charconv>
#include <numeric>

#include "project/tensors/formats.h"

namespace baton {
namespace {

constexpr std::pair<char, uint8_t> kKinds[] = {
    {'b', DType::Bool}, {'i', DType::Int}, {'u', DType::UInt}, {'f', DType::Float}};

std::string_view skipping(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header from the key's value onward.
std::string_view valueOf(std::string_view header, std::string_view key) {
  const size_t at = header.find(key);
  if (at == header.npos) throw Error("its header has no `{}`", key);
  return skipping(header.substr(at + key.size()), "'\": ");
}

/// Reads a type such as `<f4`.
DType parseDType(std::string_view text) {
  if (text.starts_with('[')) throw Error("it holds records, not numbers");
  text = text.substr(0, text.find_first_of("'\""));
  const std::string_view name = skipping(text, "<>|=");
  for (const auto& [letter, code] : kKinds) {
    if (name.size() != 2 || name[0] != letter || name[1] < '1' || name[1] > '8') continue;
    const DType dtype{code, static_cast<uint8_t>((name[1] - '0') * 8)};
    if (dtype.isComputable() && (!dtype.isBool() || dtype == kBool)) return dtype;
  }
  if (name.starts_with('O')) throw Error("it holds pickled Python objects, not numbers");
  if (name == "V2") throw Error("it holds 2-byte values of no known type; save bfloat16 as float32");
  throw Error("NumPy's type `{}` is not supported", text.substr(0, 20));
}

Shape parseShape(std::string_view text) {
  if (!text.starts_with('(')) throw Error("its header's shape is not a tuple");
  Shape shape;
  // Python 2 wrote an `L` after each number.
  for (text.remove_prefix(1); !(text = skipping(text, " ,L")).starts_with(')');) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (error != std::errc()) throw Error("its header's shape is not a tuple of numbers");
    text.remove_prefix(end - text.data());
  }
  return shape;
}

Tensor byteSwapped(const Tensor& tensor) {
  Tensor swapped = Tensor::uninitialized(tensor.dtype(), tensor.shape());
  const int64_t width = tensor.dtype().bytes();
  for (int64_t at = 0; at < tensor.bytes(); at += width)
    std::reverse_copy(tensor.data() + at, tensor.data() + at + width, swapped.mutableData() + at);
  return swapped;
}

std::string describe(DType dtype) {
  for (const auto& [letter, code] : kKinds) {
    if (dtype.code == code && dtype.isComputable())
      return strFormat("{}{}{}", dtype.bytes() == 1 ? '|' : '<', letter, dtype.bytes());
  }
  throw Error("NumPy has no type for {}", dtype);
}

}  // namespace

Tensor readNpy(ByteReader file) {
  if (!file.rest().starts_with(kNpyMagic)) throw Error("it is not a NumPy array");
  file.take(kNpyMagic.size());
  const auto version = file.read<uint8_t>();
  if (version < 1 || version > 3) throw Error("version {} of NumPy's format is not supported", version);
  file.take(1);
  const std::string_view header = file.take(version == 1 ? file.read<uint16_t>() : file.read<uint32_t>());

  const std::string_view type = valueOf(header, "descr");
  TensorHeader stored{parseDType(type), parseShape(valueOf(header, "shape"))};
  const bool fortranOrder = valueOf(header, "fortran_order").starts_with("True");
  if (fortranOrder) std::reverse(stored.shape.begin(), stored.shape.end());
  Tensor tensor = readElements(file, std::move(stored));
  if (!file.rest().empty())
    throw Error("it has {} more than its shape needs", counted(file.rest().size(), "byte"));
  if (type.starts_with('>')) tensor = byteSwapped(tensor);
  if (!fortranOrder) return tensor;
  Shape reversed(tensor.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return tensor.transposed(reversed);
}

FileParts writeNpy(const Tensor& tensor) {
  constexpr size_t kPrefixBytes = 10, kAlignment = 64;
  const Tensor stored = tensor.dtype() == kBFloat16 ? tensor.converted(kFloat32) : tensor;
  std::string header =
      strFormat("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", describe(stored.dtype()),
                join(stored.shape()), stored.rank() == 1 ? "," : "");
  header.append(kAlignment - 1 - (kPrefixBytes + header.size()) % kAlignment, ' ') += '\n';
  FileParts file;
  file.append(std::string(kNpyMagic) + packedBytes<uint8_t, uint8_t, uint16_t>(1, 0, header.size()) + header);
  file.append(stored);
  return file;
}

}  // namespace baton
