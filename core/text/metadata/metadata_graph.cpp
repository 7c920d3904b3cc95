#include "core/text/metadata/metadata_graph.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/support/error.h"
#include "core/text/metadata/base64.h"

namespace baton {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr std::string_view kBlanks = " \t\r\n";

/// Notes where each tensor lies, and gives the JSON without them: a JSON parser would copy every byte.
std::string cutTensors(std::string_view json, MetadataGraph& graph) {
  constexpr std::string_view kKey = "\"b64ndarrays\"";
  size_t list = 0;
  do {
    list = json.find(kKey, list);
    if (list == npos) return std::string(json);
    list = json.find_first_not_of(kBlanks, list + kKey.size());
  } while (list == npos || json[list] != ':');
  list = json.find_first_not_of(kBlanks, list + 1);
  if (list == npos || json[list] != '[') throw Error("`b64ndarrays` is not a list");
  size_t at = list + 1;
  while ((at = json.find_first_not_of(" \t\r\n,", at)) != npos && json[at] == '"') {
    const size_t end = json.find('"', at + 1);
    if (end == npos) throw Error("it ends in the middle of a tensor");
    std::string_view tensor = json.substr(at + 1, end - at - 1);
    // Some JSON writers escape each `/`.
    if (tensor.find('\\') != npos) {
      std::erase(graph.unescaped.emplace_back(tensor), '\\');
      tensor = graph.unescaped.back();
    }
    graph.tensors.push_back(tensor);
    at = end + 1;
  }
  if (at == npos) throw Error("it ends in the middle of its tensors");
  return std::string(json.substr(0, list + 1)).append(json.substr(at));
}

std::string decodeRepr(std::string_view base64) {
  constexpr size_t kLengthBytes = 8;
  std::string text(std::max(decodedSize(base64), kLengthBytes) - kLengthBytes, '\0');
  if (!decodeBase64(base64, kLengthBytes, text)) throw Error("a `repr_b64` is not valid base64");
  return text;
}

/// Fills the graph from the parser's events. Depth 1 is the whole object, 3 a node and 4 one of its members.
class GraphBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit GraphBuilder(MetadataGraph& graph) : graph_(graph) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return number_unsigned(npos); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return number_unsigned(npos);
  }
  bool number_unsigned(number_unsigned_t value) override {
    if (depth_ == 1 && keys_[1] == "root") graph_.root = value;
    if (inNode(4) && keys_[3] == "data") graph_.nodes.back().data.push_back(value);
    return true;
  }

  bool string(string_t& value) override {
    if (!inNode(3) && !inNode(4)) return true;
    MetadataGraph::Node& node = graph_.nodes.back();
    const std::string& member = keys_[3];
    if (member == "attrs") node.fields.emplace_back(keys_[4], value);
    if (member == "type_key") node.typeKey = value;
    if (member == "keys") node.keys.push_back(value);
    if (member == "repr_str" || member == "global_key") node.repr = value;
    if (member == "repr_b64") node.repr = decodeRepr(value);
    return true;
  }

  bool key(string_t& name) override {
    if (depth_ < std::size(keys_)) keys_[depth_] = name;
    return true;
  }
  bool start_object(size_t /*size*/) override {
    if (++depth_ == 3 && keys_[1] == "nodes") graph_.nodes.emplace_back();
    return true;
  }
  bool start_array(size_t /*size*/) override { return ++depth_; }
  bool end_object() override { return depth_--; }
  bool end_array() override { return depth_--; }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::string_view message = error.what();
    const size_t reason = message.find(" - ");
    throw Error("it is not valid JSON: {}", message.substr(reason == npos ? 0 : reason + 3, 80));
  }

 private:
  bool inNode(size_t depth) const { return depth_ == depth && keys_[1] == "nodes" && !graph_.nodes.empty(); }

  MetadataGraph& graph_;
  size_t depth_ = 0;
  std::string keys_[5];
};

}  // namespace

const std::string& MetadataGraph::Node::field(std::string_view name) const {
  const auto found =
      std::find_if(fields.begin(), fields.end(), [&](const auto& entry) { return entry.first == name; });
  if (found == fields.end()) throw Error("a `{}` lacks its field `{}`", typeKey, name);
  return found->second;
}

MetadataGraph::MetadataGraph(std::string_view json) {
  const std::string rest = cutTensors(json, *this);
  GraphBuilder builder(*this);
  nlohmann::json::sax_parse(rest, &builder, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
}

}  // namespace baton
