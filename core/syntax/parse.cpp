#include "core/syntax/parse.h"

#include <tree_sitter/api.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "core/support/strings.h"
#include "core/syntax/lexical.h"

extern "C" const TSLanguage* tree_sitter_relay();

namespace baton {
namespace {

using enum SyntaxKind;
using Fault = SyntaxFault::Kind;

/// The grammar's name for each kind, in the order of `SyntaxKind`.
// clang-format off
constexpr std::string_view kRuleNames[] = {
    "source_file", "header", "function_definition", "extern_definition", "prim_definition",
    "tir_definition", "tir_function", "module_attributes", "type_definition", "constructors", "constructor",
    "signature", "generics", "type_parameter", "parameters", "binder", "let_binding", "graph_binding",
    "free_variable", "expression_statement", "local", "graph", "global", "identifier", "number", "meta",
    "block", "chain", "parenthesized", "tuple", "call", "projection", "index", "dereference", "unary",
    "binary", "function", "if", "match", "arms", "arm", "constructor_pattern", "tuple_pattern", "attribute",
    "attribute_name", "entry", "string", "any", "array", "value_tuple", "dictionary", "record",
    "type_application", "tuple_type", "function_type", "reference_type", "extent_operation", "extent_call",
    "loop_block", "loop", "loop_while", "loop_if", "loop_let", "loop_share", "store", "declaration",
    "evaluation", "return", "buffer_type", "element"};
// clang-format on
static_assert(std::size(kRuleNames) == static_cast<size_t>(Element) + 1);

enum class Role : uint8_t { Punctuation, Comment, Stray, Leaf, Branch };

struct SymbolInfo {
  Role role = Role::Punctuation;
  SyntaxKind kind = File;
};

bool isLeaf(SyntaxKind kind) {
  return (kind >= Local && kind <= Meta) || kind == Header || kind == TirFunction || kind == Index ||
         kind == AttributeName || kind == String;
}

bool holdsItems(SyntaxKind kind) { return kind == File || kind == Block || kind == LoopBlock; }

std::vector<SymbolInfo> describeSymbols() {
  const TSLanguage* language = tree_sitter_relay();
  std::vector<SymbolInfo> symbols(ts_language_symbol_count(language));
  for (TSSymbol symbol = 0; symbol < symbols.size(); ++symbol) {
    if (ts_language_symbol_type(language, symbol) != TSSymbolTypeRegular) continue;
    const std::string_view name = ts_language_symbol_name(language, symbol);
    const auto kind =
        static_cast<SyntaxKind>(std::find(std::begin(kRuleNames), std::end(kRuleNames), name) - kRuleNames);
    const Role other = name == "comment" ? Role::Comment : Role::Stray;
    symbols[symbol] = {kind > Element ? other : isLeaf(kind) ? Role::Leaf : Role::Branch, kind};
  }
  return symbols;
}

/// Words the tokens that fit in a state of the parser, leaving out those that merely continue an operand.
std::string describeState(TSStateId state) {
  std::set<std::string_view> names;
  TSLookaheadIterator* tokens = ts_lookahead_iterator_new(tree_sitter_relay(), state);
  while (tokens && ts_lookahead_iterator_next(tokens))
    names.insert(ts_lookahead_iterator_current_symbol_name(tokens));
  if (tokens) ts_lookahead_iterator_delete(tokens);
  std::vector<std::string> parts;
  if (names.contains("def") && names.contains("let")) return "a definition or an expression";
  if (names.contains("for") && names.contains("let")) return "a statement or `}`";
  if (names.contains("free_var") && names.contains("}")) return "a binding or an expression";
  if (names.contains("number")) {
    parts.emplace_back(names.contains("ref") ? "a type" : names.contains("?") ? "a value" : "an expression");
  } else if (names.contains("identifier") || names.contains("local") || names.contains("global")) {
    parts.emplace_back(names.contains("identifier") ? "a name"
                       : names.contains("local")    ? "a name such as `%x`"
                                                    : "a name such as `@main`");
  }
  const bool startsOperand = !parts.empty();
  for (const char* token : {"=", "=>", ":", ",", ")", "]", ";", "else", "in", "->", "{", "}", "("}) {
    const bool opens = token[0] == '(' || token[0] == '{';
    if (names.contains(token) && !(opens && (startsOperand || (token[0] == '(' && !parts.empty())))) {
      parts.push_back(strFormat("`{}`", token));
    }
  }
  if (parts.size() < 2) return join(parts);
  return join(std::span(parts).first(parts.size() - 1)) + " or " + parts.back();
}

/// Words what a name of no width stands for.
const char* describeMissing(SyntaxKind kind, SyntaxKind parent, bool isFirstChild) {
  if (kind == Index) return "the number of a field";
  if (kind == Global) return "a name such as `@main`";
  if (kind == Local) return "a name such as `%x`";
  if (kind == TirFunction) return "`primfn`";
  if (parent == TypeDefinition || parent == TypeParameter) return "a name";
  if (parent == ExtentOperation || parent == ExtentCall) return "an extent";
  if (parent == Binder || parent == Signature || (parent == BufferType && isFirstChild) ||
      (parent >= TypeApplication && parent <= ReferenceType)) {
    return "a type";
  }
  return parent == Attribute || parent == Entry ? "a value" : "an expression";
}

/// Copies tree-sitter's tree into flat arrays, and notes where the scanner repaired the text.
class Converter {
 public:
  Converter(std::string_view text, uint32_t maxDepth) : text_(text), maxDepth_(maxDepth) {
    parsed_.records.reserve(text.size() / 8 + 4);
  }

  ParsedText convert(TSNode root) {
    TSTreeCursor cursor = ts_tree_cursor_new(root);
    open(File);
    for (bool more = ts_tree_cursor_goto_first_child(&cursor); more && open_.size() <= maxDepth_;) {
      if (visit(ts_tree_cursor_current_node(&cursor))) {
        if (ts_tree_cursor_goto_first_child(&cursor)) continue;
        close();
      }
      while (more && !ts_tree_cursor_goto_next_sibling(&cursor)) {
        more = open_.size() > 1 && ts_tree_cursor_goto_parent(&cursor);
        if (more) close();
      }
    }
    const uint32_t reached = ts_node_start_byte(ts_tree_cursor_current_node(&cursor));
    ts_tree_cursor_delete(&cursor);
    if (open_.size() > 1) return refusedText(text_, {Fault::TooDeep, {reached, reached + 1}});
    close();
    checkLastComment();
    parsed_.records.front().range = {0, static_cast<uint32_t>(text_.size())};
    return std::move(parsed_);
  }

 private:
  struct OpenNode {
    uint32_t record;
    uint32_t lastChild;
  };

  SyntaxRecord& current() { return parsed_.records[open_.back().record]; }

  /// Says whether the node was opened, so that its children come next.
  bool visit(TSNode node) {
    static const std::vector<SymbolInfo> kSymbols = describeSymbols();
    const TSSymbol symbol = ts_node_symbol(node);
    const SymbolInfo info = symbol < kSymbols.size() ? kSymbols[symbol] : SymbolInfo{Role::Stray};
    if (info.role == Role::Branch) {
      const bool isMissing = info.kind == Block && ts_node_child_count(node) == 0;
      if (isMissing) addFault(Fault::Missing, {end_, end_}, "`{`");
      open(info.kind);
      current().broken = isMissing;
      return true;
    }
    SourceRange range{ts_node_start_byte(node), ts_node_end_byte(node)};
    // The scanner looks past blanks to classify a word.
    if (info.role == Role::Stray || info.kind == AttributeName)
      range.end = text_.find_last_not_of(" \t\r\n", range.end - 1) + 1;
    if (info.role == Role::Comment) {
      parsed_.comments.push_back(range);
    } else if (info.role == Role::Stray) {
      addFault(Fault::Unexpected, range, expectedIn(ts_node_parse_state(node)));
      addToken(range);
    } else if (info.role == Role::Leaf) {
      addLeaf(info.kind, range);
    } else {
      addPunctuation(node, range);
    }
    return false;
  }

  void open(SyntaxKind kind) {
    const auto index = static_cast<uint32_t>(parsed_.records.size());
    if (!open_.empty()) open_.back().lastChild = index;
    open_.push_back({index, 0});
    parsed_.records.push_back({.kind = kind});
  }

  void close() {
    const OpenNode node = open_.back();
    SyntaxRecord& record = current();
    if (placed_ < parsed_.records.size()) addToken({end_, end_});
    record.range.end = end_;
    record.size = parsed_.records.size() - node.record;
    if (record.kind == Block && (node.lastChild == 0 || endsInStatement(node))) {
      const bool hasBrace = end_ > 0 && text_[end_ - 1] == '}' && !record.broken;
      const SourceRange place{end_ - hasBrace, end_};
      parsed_.faults.push_back({Fault::MissingResult, place});
    }
    open_.pop_back();
    if (record.broken && !holdsItems(record.kind) && !holdsItems(current().kind)) current().broken = true;
  }

  bool endsInStatement(OpenNode node) const {
    return SyntaxNode(nullptr, &parsed_.records[node.lastChild]).isStatement();
  }

  /// A node starts at its first token, which comes after the node is opened.
  void addToken(SourceRange range) {
    for (; placed_ < parsed_.records.size(); ++placed_) parsed_.records[placed_].range.begin = range.begin;
    end_ = range.end;
  }

  void addLeaf(SyntaxKind kind, SourceRange range) {
    if (range.begin == range.end) {
      range = {end_, end_};
      addFault(Fault::Missing, range, describeMissing(kind, current().kind, open_.back().lastChild == 0));
    } else if (kind == String || ((kind == Local || kind == Global) && text_[range.begin + 1] == '"')) {
      const uint32_t quote = range.begin + (kind != String);
      if (!isClosed(text_.substr(quote, range.end - quote))) addFault(Fault::UnclosedString, range);
    }
    open_.back().lastChild = parsed_.records.size();
    parsed_.records.push_back({.kind = kind, .broken = range.begin == range.end, .range = range});
    addToken(range);
  }

  static bool isClosed(std::string_view literal) {
    if (literal.size() < 2 || literal.back() != literal.front()) return false;
    return (literal.size() - literal.find_last_not_of('\\', literal.size() - 2)) % 2 == 0;
  }

  /// TVM 0.6 gives a `free_var` no `;`, and an `annotate` callback can put a binding's inside a comment.
  bool endsWithItsLine(SyntaxKind statement) const {
    if (statement != GraphBinding && statement != LetBinding) return statement == FreeVariable;
    const size_t at = std::min(text_.find_first_not_of(" \t", end_), text_.size());
    if (text_.substr(at, 2) != "//") return false;
    return text_[text_.find_last_not_of(" \t\r", skipCommentOrString(text_, at) - 1)] == ';';
  }

  void addPunctuation(TSNode node, SourceRange range) {
    SyntaxRecord& parent = current();
    if (range.begin == range.end) {
      const std::string_view token = ts_node_type(node);
      if (token != ";" || !endsWithItsLine(parent.kind))
        addFault(Fault::Missing, {end_, end_}, strFormat("`{}`", token));
      addToken({end_, end_});
      return;
    }
    if (parent.kind == Binary || parent.kind == Unary || parent.kind == ExtentOperation)
      text_.copy(parent.symbol, std::min(range.end - range.begin, 2U), range.begin);
    addToken(range);
  }

  void checkLastComment() {
    const SourceRange range = parsed_.comments.empty() ? SourceRange() : parsed_.comments.back();
    if (range.known() && range.end == text_.size() &&
        skipCommentOrString(text_, range.begin) == std::string_view::npos) {
      parsed_.faults.push_back({Fault::UnclosedComment, {range.begin, range.begin + 2}});
    }
  }

  void addFault(Fault kind, SourceRange range, std::string expected = {}) {
    parsed_.faults.push_back({kind, range, std::move(expected)});
    // Stray text between items leaves their list whole.
    current().broken |= !holdsItems(current().kind) || (kind == Fault::Missing && current().kind != File);
  }

  const std::string& expectedIn(TSStateId state) {
    const auto [entry, added] = expected_.try_emplace(state);
    if (added) entry->second = describeState(state);
    return entry->second;
  }

  std::string_view text_;
  uint32_t maxDepth_;
  ParsedText parsed_;
  std::vector<OpenNode> open_;
  /// The records before this one know where they begin.
  size_t placed_ = 0;
  /// The end of the last token.
  uint32_t end_ = 0;
  std::unordered_map<TSStateId, std::string> expected_;
};

/// Feeds the parser, and stops one that takes far more steps, or reads far more, than its text has bytes.
/// Counting these instead of seconds gives the same result on every machine.
struct Feeder {
  static constexpr size_t kChunkBytes = 4096;
  static constexpr size_t kStepsPerCheck = 100;

  std::string_view text;
  size_t steps = 0;
  size_t bytesRead = 0;
  uint32_t reached = 0;

  static const char* read(void* payload, uint32_t offset, TSPoint /*point*/, uint32_t* length) {
    auto& self = *static_cast<Feeder*>(payload);
    const std::string_view chunk = self.text.substr(std::min<size_t>(offset, self.text.size()), kChunkBytes);
    *length = chunk.size();
    self.bytesRead += chunk.size();
    return chunk.data();
  }

  static bool isSpent(TSParseState* state) {
    auto& self = *static_cast<Feeder*>(state->payload);
    self.reached = state->current_byte_offset;
    self.steps += kStepsPerCheck;
    return self.steps > 32 * (self.text.size() + kChunkBytes) ||
           self.bytesRead > 64 * (self.text.size() + 64 * kChunkBytes);
  }
};

/// Where tree-sitter's own recovery first ran.
uint32_t firstError(TSNode root) {
  TSTreeCursor cursor = ts_tree_cursor_new(root);
  const auto current = [&] { return ts_tree_cursor_current_node(&cursor); };
  while (!ts_node_is_error(current()) && ts_tree_cursor_goto_first_child(&cursor)) {
    while (!ts_node_has_error(current()) && ts_tree_cursor_goto_next_sibling(&cursor)) continue;
  }
  const uint32_t place = ts_node_start_byte(current());
  ts_tree_cursor_delete(&cursor);
  return place;
}

}  // namespace

ParsedText refusedText(std::string_view text, SyntaxFault fault) {
  const SourceRange all{0, static_cast<uint32_t>(text.size())};
  return {.records = {{.kind = File, .broken = true, .range = all}}, .faults = {std::move(fault)}};
}

ParsedText parseWithGrammar(std::string_view text, uint32_t maxDepth) {
  const std::unique_ptr<TSParser, decltype(&ts_parser_delete)> parser(ts_parser_new(), ts_parser_delete);
  ts_parser_set_language(parser.get(), tree_sitter_relay());
  Feeder feeder{text};
  const TSInput input{.payload = &feeder, .read = Feeder::read, .encoding = TSInputEncodingUTF8};
  const std::unique_ptr<TSTree, decltype(&ts_tree_delete)> tree(
      ts_parser_parse_with_options(parser.get(), nullptr, input, {&feeder, Feeder::isSpent}), ts_tree_delete);
  const TSNode root = tree ? ts_tree_root_node(tree.get()) : TSNode();
  if (tree && !ts_node_has_error(root)) return Converter(text, maxDepth).convert(root);
  // The scanner found no repair, so the nodes may lack the children that `SyntaxKind` promises.
  const uint32_t place = std::min<size_t>(tree ? firstError(root) : feeder.reached, text.size() - 1);
  return refusedText(text, {Fault::Unexpected, {place, place + 1}});
}

}  // namespace baton
