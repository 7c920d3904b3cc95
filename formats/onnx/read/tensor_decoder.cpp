#include "formats/onnx/read/tensor_decoder.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "core/support/system/files.h"
#include "formats/onnx/read/fields.h"

namespace baton::onnx {
namespace {

namespace fs = std::filesystem;
using Storage = StoredTensor::Storage;

/// A sparse tensor is stored in full, so a few bytes must not ask for more than this.
constexpr int64_t kMaxSparseElements = int64_t{1} << 28;

uint64_t byteCount(const std::string& text) {
  uint64_t count = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (fault != std::errc() || end != text.data() + text.size())
    throw Error("`{}` is no number of bytes", text);
  return count;
}

uint64_t bytesNeeded(const StoredTensor& tensor) {
  constexpr int kWidestElement = 128;
  const std::optional<int64_t> count = elementCount(tensor.shape);
  if (!count || *count > INT64_MAX / kWidestElement)
    throw Error("its shape ({}) is impossible", join(tensor.shape));
  return (*count * tensor.type.bits + 7) / 8;
}

/// The elements that a message lists. They are decoded last, when their type is known.
class ListedElements {
 public:
  void add(std::string_view field) { fields_.push_back(field); }
  bool empty() const { return fields_.empty(); }

  /// One packed run of floats is the raw bytes already. Numbers stand for the bits of the other types.
  ByteReader bytes(const ElementType& type, const std::shared_ptr<const void>& owner) const {
    using namespace fields::tensor;
    const auto gathered = std::make_shared<std::string>();
    std::vector<int64_t> numbers;
    for (const std::string_view encoded : fields_) {
      Message field(encoded);
      field.next();
      if (field.field() == kStrings) {
        *gathered += encoded;
      } else if (field.field() == kFloats || field.field() == kDoubles) {
        if (field.field() != listOf(type)) throw Error("it lists floats of another type than {}", type.name);
        const std::string_view run =
            field.fixedWidthBytes(field.field() == kFloats ? sizeof(float) : sizeof(double));
        if (fields_.size() == 1 && owner) return ByteReader(run, owner);
        *gathered += run;
      } else {
        field.appendIntegers(numbers);
      }
    }
    const size_t width = std::clamp<size_t>(type.bits / 8, 1, sizeof(int64_t));
    for (const int64_t& number : numbers) gathered->append(reinterpret_cast<const char*>(&number), width);
    return ByteReader(*gathered, gathered);
  }

 private:
  std::vector<std::string_view> fields_;
};

bool liesWithin(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

/// A Hugging Face cache has the contents of a repository's files in `blobs`, and links to them in
/// `snapshots/REVISION`. Gives that folder if the model lies in a snapshot and is itself such a link.
std::optional<fs::path> blobsOfCache(const fs::path& model, const fs::path& folder) {
  std::error_code fault;
  const fs::path blobs = fs::canonical(model, fault).parent_path();
  const bool isCached =
      !fault && blobs.filename() == "blobs" && liesWithin(folder, blobs.parent_path() / "snapshots");
  return isCached ? std::optional(blobs) : std::nullopt;
}

/// Links are followed, so that one cannot lead to a file that the user did not mean to share.
fs::path externalFile(const std::string& modelPath, const std::string& location) {
  const fs::path model = fs::absolute(modelPath), folder = fs::weakly_canonical(model.parent_path());
  const fs::path path = (folder / location).lexically_normal();
  std::error_code fault;
  const fs::path target = fs::weakly_canonical(path, fault);
  const bool isShared = liesWithin(target, folder) ||
                        (liesWithin(path, folder) && target.parent_path() == blobsOfCache(model, folder));
  if (fs::path(location).is_absolute() || !isShared)
    throw Error("its external data `{}` is outside the model's folder", location);
  if (!fs::is_regular_file(path, fault)) throw Error("its external data `{}` is missing", path.string());
  return path;
}

}  // namespace

void requireByteCount(const StoredTensor& tensor, uint64_t count) {
  const uint64_t needed = bytesNeeded(tensor);
  if (tensor.type.bits == 0 || count == needed) return;
  throw Error("it holds {}, but {} of shape {} takes {}", counted(count, "byte"), tensor.type.name,
              shapeText(tensor.shape), needed);
}

StoredTensor TensorDecoder::decode(Message message, Elements elements) {
  using namespace fields::tensor;
  StoredTensor tensor{.type = ElementType::numbered(0), .storage = Storage::Numbers};
  std::optional<std::string_view> raw;
  ListedElements listed;
  Entries external;
  bool isExternal = false;
  while (message.next()) {
    const uint32_t field = message.field();
    if (field == kDims) message.appendIntegers(tensor.shape);
    if (field == kType) tensor.type = ElementType::numbered(message.integer());
    if (field == kName) tensor.name = message.optionalName();
    if (field == kRaw) raw = message.bytes();
    if (field == kExternal) external.insert(message.entry());
    if (field == kLocation) isExternal = message.integer() != 0;
    if (field == kLocation && !isExternal) message.keep();
    if (field == kFloats || field == kInt32s || field == kStrings || field == kInt64s || field == kDoubles ||
        field == kUInt64s)
      listed.add(message.encoded());
  }
  tensor.rest = message.takeRest();
  if (isExternal || (raw && (listed.empty() || !raw->empty())))
    tensor.storage = isExternal ? Storage::External : Storage::Raw;
  if (elements == Elements::Absent) return tensor;
  try {
    const ByteReader bytes = isExternal                       ? externalBytes(external, tensor)
                             : tensor.storage == Storage::Raw ? ByteReader(raw.value_or(""), owner_)
                                                              : listed.bytes(tensor.type, owner_);
    requireByteCount(tensor, bytes.rest().size());
    tensor.bytes = Tensor(kUInt8, {std::ssize(bytes.rest())}, bytes.shared());
    return tensor;
  } catch (const Error& error) {
    throw Error("tensor `{}`: {}", tensor.name, error.what());
  }
}

ByteReader TensorDecoder::externalBytes(const Entries& entries, const StoredTensor& tensor) {
  const std::string location = entries.contains("location") ? entries.at("location") : "";
  if (!modelPath_) throw Error("its external data `{}` is not at hand", location);
  if (!files_.contains(location))
    files_.emplace(location, mapFile(paths_.emplace_back(externalFile(*modelPath_, location).string())));
  try {
    ByteReader bytes =
        files_.at(location).after(entries.contains("offset") ? byteCount(entries.at("offset")) : 0);
    return bytes.part(entries.contains("length") ? byteCount(entries.at("length")) : bytesNeeded(tensor));
  } catch (const Error& error) {
    throw Error("its external data `{}`: {}", location, error.what());
  }
}

StoredTensor TensorDecoder::sparse(Message message) {
  using namespace fields::sparse;
  StoredTensor stored, storedIndices;
  Shape shape;
  while (message.next()) {
    if (message.field() == kValues) stored = decode(message.message(), Elements::Read);
    if (message.field() == kIndices) storedIndices = decode(message.message(), Elements::Read);
    if (message.field() == kDims) message.appendIntegers(shape);
  }
  const std::optional<Tensor> values = stored.value(), indices = storedIndices.value();
  if (values && stored.type.isComputable()) {
    const int64_t count = values->size(), size = elementCount(shape).value_or(INT64_MAX);
    const Shape extents = indices && indices->rank() == 2 ? shape : Shape{size};
    if (size > kMaxSparseElements || !indices || indices->size() != count * std::ssize(extents))
      throw Error("sparse tensor `{}`: it is too large, or its indices do not fit its values", stored.name);
    Tensor full = Tensor::zeros(values->dtype(), shape);
    const int64_t width = full.dtype().bytes();
    for (int64_t i = 0, next = 0; i < count; ++i) {
      int64_t position = 0;
      for (const int64_t extent : extents) {
        const int64_t index = indices->integer(next++);
        if (index < 0 || index >= extent)
          throw Error("sparse tensor `{}`: an index is out of range", stored.name);
        position = position * extent + index;
      }
      std::copy_n(values->data() + i * width, width, full.mutableData() + position * width);
    }
    stored = StoredTensor::of(stored.name, full);
  }
  stored.storage = Storage::Sparse;
  stored.rest = message.whole();
  return stored;
}

}  // namespace baton::onnx
