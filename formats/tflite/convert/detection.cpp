// The custom operator that ends TensorFlow's SSD detectors, and non-maximum suppression.
// No number is parsed from text here, and the locale for that is the one part that is not in a header.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include <cfloat>
#include <cmath>

#include "formats/tflite/convert/quantized.h"

namespace baton::tflite {
namespace {

/// A custom operator's options, which are a FlexBuffers map.
class CustomOptions {
 public:
  explicit CustomOptions(std::string_view stored) : bytes_(stored.begin(), stored.end()) {
    std::vector<uint8_t> seen;
    if (bytes_.size() < 3 || !flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &seen) ||
        !flexbuffers::GetRoot(bytes_).IsMap())
      throw Refusal("its options are damaged");
  }

  double real(const char* key, double otherwise = 0) const {
    const flexbuffers::Reference value = flexbuffers::GetRoot(bytes_).AsMap()[key];
    return value.IsNumeric() || value.IsBool() ? value.AsFloat() : otherwise;
  }
  int64_t count(const char* key, double otherwise = 0) const {
    const double value = real(key, otherwise);
    if (!(value >= 1 && value <= INT32_MAX)) throw Refusal("its option `{}` must be positive", key);
    return static_cast<int64_t>(value);
  }

 private:
  /// A copy, since the library expects it to be aligned.
  std::vector<uint8_t> bytes_;
};

struct Kept {
  /// The positions of the boxes that stay, best first, padded with 0 to a fixed length.
  Value positions;
  /// Whether each of those is a box, and their number as an int64 scalar.
  Value isFilled;
  Value count;

  /// The rows of `x` at the positions, and zeros for the padding.
  Value rowsOf(Value x) const {
    return where(expandDims(isFilled, 1, x.rank() - 1), take(x, positions, 0), 0);
  }
};

/// Keeps boxes that score above `leastScore`, unless they overlap a better one by `mostOverlap` or more.
Kept suppressed(const Layer& layer, Value boxes, Value scores, int64_t most, Value mostOverlap,
                Value leastScore) {
  const Value chosen = call(
      "vision.all_class_non_max_suppression",
      {expandDims(boxes, 0), expandDims(scores, 0, 2), layer.builder.scalar(most), mostOverlap, leastScore});
  const Value all = squeeze(slice(chosen.field(0), 1, 2, 3), {1}), count = reshape(chosen.field(1), {});
  return {pad(all, {0}, {most - all.dim(0)}, 0), less(positions(layer.builder, most), count), count};
}

Value convertSuppression(const Layer& layer) {
  const bool givesScores = layer.operation().name.ends_with("5");
  if (givesScores && (!layer[5].constant() || layer[5].constant()->reals() != std::vector{0.0}))
    throw Refusal("soft suppression is not supported");
  const Kept kept =
      suppressed(layer, layer[0], layer[1], layer.constant(2), reshape(layer[3], {}), reshape(layer[4], {}));
  const Value places = converted(kept.positions, kInt32), count = converted(kept.count, kInt32);
  return tupleOf(givesScores ? Values{places, kept.rowsOf(layer[1]), count} : Values{places, count});
}

/// Corners, from offsets to the centres and sizes of anchors.
Value decodedBoxes(Value offsets, Value anchors, const CustomOptions& options) {
  const auto column = [](Value x, int i) { return slice(x, -1, i, i + 1); };
  Values lower, upper;
  for (const int i : {0, 1}) {
    const Value size = column(anchors, i + 2);
    const Value centre =
        column(offsets, i) / options.real(i == 0 ? "y_scale" : "x_scale") * size + column(anchors, i);
    const Value half =
        exp(column(offsets, i + 2) / options.real(i == 0 ? "h_scale" : "w_scale")) * size * 0.5;
    lower.push_back(centre - half);
    upper.push_back(centre + half);
  }
  return concatenate({lower[0], lower[1], upper[0], upper[1]}, -1);
}

/// Gives boxes, classes, scores and their number, all as floats.
Value convertDetection(const Layer& layer) {
  const CustomOptions options(layer.operation().customOptions);
  const auto real = [&](size_t input, int rank) {
    return ofRank(layer.input(input).isQuantized() ? dequantized(layer, layer.input(input)) : layer[input],
                  rank);
  };
  const Value boxes = decodedBoxes(real(0, 3), real(2, 2), options), scores = real(1, 3);
  const int64_t most = options.count("max_detections"), classes = options.count("num_classes");
  const auto mostOverlap = static_cast<float>(options.real("nms_iou_threshold"));
  const auto leastScore = static_cast<float>(options.real("nms_score_threshold"));
  if (options.count("max_classes_per_detection") != 1)
    throw Refusal("several classes for one box are not supported");
  if (options.real("use_regular_nms") != 0) {
    Values results =
        call("vision.regular_non_max_suppression", {boxes, scores},
             {{"max_detections_per_class", std::min(options.count("detections_per_class", 100), most)},
              {"max_detections", most},
              {"num_classes", classes},
              {"iou_threshold", mostOverlap},
              {"score_threshold", leastScore}})
            .fields();
    results.back() = converted(results.back(), kFloat32);
    return tupleOf(results);
  }
  // Each box competes only with its best class. Any class before the counted ones is the background.
  const Value foreground = slice(squeeze(scores, {0}), 1, scores.dim(2) - classes, scores.dim(2));
  const Value best = reducedAway("max", foreground, {1}), corners = squeeze(boxes, {0});
  // Here a box stays if it meets either threshold exactly.
  const Kept kept =
      suppressed(layer, corners, best, most, layer.scalar(kFloat32, std::nextafter(mostOverlap, INFINITY)),
                 layer.scalar(kFloat32, leastScore == 0 ? -FLT_MIN : std::nextafter(leastScore, -INFINITY)));
  Values results;
  for (const Value all : {corners, converted(reducedAway("argmax", foreground, {1}), kFloat32), best})
    results.push_back(expandDims(kept.rowsOf(all), 0));
  results.push_back(converted(reshape(kept.count, {1}), kFloat32));
  return tupleOf(results);
}

}  // namespace

void addDetection(Converters& all) {
  all["NON_MAX_SUPPRESSION_V4"] = all["NON_MAX_SUPPRESSION_V5"] = convertSuppression;
  all["TFLite_Detection_PostProcess"] = convertDetection;
}

}  // namespace baton::tflite
