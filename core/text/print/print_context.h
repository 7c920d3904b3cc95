// What the printers of Relay functions and PrimFuncs share: the text, and the spelling of values and names.
#pragma once

#include <string>
#include <vector>

#include "core/support/text_map.h"
#include "core/text/metadata/metadata_writer.h"
#include "core/text/printer.h"

namespace baton {

class PrintContext {
 public:
  PrintContext(const Module& module, const PrintOptions& options) : module(module), options(options) {}

  const Module& module;
  PrintOptions options;
  MetadataWriter metadata;
  std::string text;

  size_t depth() const { return depth_; }
  /// Starts an indented line.
  void line() { text.append(1, '\n').append(2 * depth_, ' '); }
  void notePlace(SourceRange source) const {
    if (options.places) options.places->push_back({text.size(), source});
  }
  /// Write a bracket, and indent the lines between them.
  void open(char bracket = '{') { text += bracket, ++depth_; }
  void close(char bracket = '}') { --depth_, line(), text += bracket; }

  template <class Range, class Write>
  void list(const Range& items, const Write& write) {
    bool first = true;
    for (const auto& item : items) {
      if (!std::exchange(first, false)) text += ", ";
      write(item);
    }
  }

  void type(Type type);
  void typeParams(const std::vector<Symbol>& names);
  void value(const AttrValue& value);
  /// Continues a list, whose `(` or last item ends the text.
  void attrs(const Attrs& attrs);
  void global(Symbol name);

 private:
  void attr(const Attr& attr, bool quoted);

  size_t depth_ = 0;
};

/// Gives the variables in scope different names, keeping their own where it can.
class LocalNames {
 public:
  size_t depth() const { return scope_.size(); }
  /// The variable's token, such as `%x`. It is bound now unless it is in scope.
  const std::string& bind(const void* variable, std::string_view name);
  void leave(size_t depth);
  bool isTaken(std::string_view token) const { return tokens_.get(token).taken; }

 private:
  struct TokenState {
    bool taken = false;
    /// The last suffix that was tried for a variable that wanted this token.
    uint32_t lastSuffix = 0;
  };
  using Token = TextMap<TokenState>::Entry;
  struct Bound {
    const void* variable;
    Token* token;
    /// The token that the variable would have had, and that one's `lastSuffix` before.
    Token* wanted;
    uint32_t suffixBefore;
  };

  std::vector<Bound> scope_;
  /// One more than the position in `scope_`.
  PointerMap<uint32_t> positions_;
  TextMap<TokenState> tokens_;
};

}  // namespace baton
