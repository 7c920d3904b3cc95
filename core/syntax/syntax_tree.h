// The syntax of a file: its text, a tree of ranges over it, its comments and its syntax errors.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/diagnostic.h"

namespace baton {

/// Each comment lists the children in order; `?` marks an optional one and `*` any number. Punctuation
/// and keywords have no nodes. A name that the text lacks is a node with an empty range.
enum class SyntaxKind : uint8_t {
  File,                // (Header | definition | statement)* expression?
  Header,              //
  FunctionDefinition,  // Global Signature Block
  ExternDefinition,    // Global Signature
  PrimDefinition,      // Global Signature LoopBlock
  TirDefinition,       // Global? TirFunction
  TirFunction,         //
  ModuleAttributes,    // Entry*
  TypeDefinition,      // Identifier Generics? Constructors?
  Constructors,        // Constructor*
  Constructor,         // Identifier TupleType?
  Signature,           // Generics? Parameters type?
  Generics,            // TypeParameter*
  TypeParameter,       // Identifier Identifier?
  Parameters,          // (Binder | Attribute)*
  Binder,              // Local Dictionary? type?

  // Statements.
  LetBinding,           // Binder expression
  GraphBinding,         // Graph expression
  FreeVariable,         // Binder
  ExpressionStatement,  // expression

  // Expressions.
  Local,          // `%x`, and `%x.0`, which may be a name or a projection
  Graph,          // `%0`
  Global,         //
  Identifier,     // an operator, a constructor, a type, `True`, `None` or `_`
  Number,         //
  Meta,           //
  Block,          // statement* expression?
  Chain,          // statement* expression, without braces
  Parenthesized,  // expression
  Tuple,          // expression*
  Call,           // expression (expression | Attribute)*
  Projection,     // expression Index
  Index,          //
  Dereference,    // expression
  Unary,          // expression
  Binary,         // expression expression
  Function,       // Signature Block
  If,             // Parenthesized Block (Block | If)
  Match,          // expression Arms
  Arms,           // Arm*
  Arm,            // pattern expression

  // Patterns, with `Binder`.
  ConstructorPattern,  // Identifier TuplePattern?
  TuplePattern,        // pattern*

  // Attributes. A value is one of the last six, or a Number, Identifier, Meta, Local or Global.
  Attribute,      // (AttributeName | String) value
  AttributeName,  //
  Entry,          // (AttributeName | value) value
  String,         //
  Any,            // `?`
  Array,          // value*
  ValueTuple,     // value*
  Dictionary,     // (Entry | value)*
  Record,         // Identifier (Attribute | value)*

  // Types, with `Identifier` and `Meta`. A dimension is a Number, Any, Meta, Identifier or formula.
  TypeApplication,  // Identifier type*; also `Tensor[(1, 2), int8]`, with its shape as a TupleType
  TupleType,        // type*
  FunctionType,     // Generics? TupleType type
  ReferenceType,    // type
  ExtentOperation,  // dimension dimension; a dimension in parentheses is a TupleType
  ExtentCall,       // Identifier dimension*

  // The bodies of PrimFuncs. A scalar is an Element or one of the simpler expressions.
  LoopBlock,    // any number of the next nine
  Loop,         // Local scalar LoopBlock
  LoopWhile,    // Parenthesized LoopBlock
  LoopIf,       // Parenthesized LoopBlock (LoopBlock | LoopIf)?
  LoopLet,      // Local scalar
  LoopShare,    // Local scalar
  Store,        // Element scalar
  Declaration,  // Identifier Local BufferType?
  Evaluation,   // Call
  Return,       // Local | Tuple
  BufferType,   // Identifier scalar*
  Element,      // Local scalar*
};

/// Trees deeper than this are refused, so code may recurse on nesting.
inline constexpr uint32_t kMaxSyntaxDepth = 2000;

class SyntaxTree;

/// How a node is stored. Nodes lie in one array, each before its descendants.
struct SyntaxRecord {
  SyntaxKind kind = SyntaxKind::File;
  bool broken = false;
  /// The characters of the node's operator.
  char symbol[2] = {};
  SourceRange range;
  /// The number of records from this one to the next that is not below it.
  uint32_t size = 1;

  bool operator==(const SyntaxRecord&) const = default;
};

/// A handle on a node, valid until its tree is edited. The default value is "no node".
class SyntaxNode {
 public:
  SyntaxNode() = default;
  SyntaxNode(const SyntaxTree* tree, const SyntaxRecord* record) : tree_(tree), record_(record) {}

  explicit operator bool() const { return record_ != nullptr; }
  bool operator==(const SyntaxNode&) const = default;
  SyntaxKind kind() const { return record_->kind; }
  bool is(SyntaxKind kind) const { return record_ && record_->kind == kind; }
  /// From the first token to the last, without the comments around them.
  SourceRange range() const { return record_->range; }
  std::string_view text() const;
  /// The operator of a `Binary`, `Unary` or `ExtentOperation`.
  std::string_view symbol() const { return {record_->symbol, record_->symbol[1] ? 2U : 1U}; }
  /// Whether the node holds a syntax error, other than within a block. A block is broken only if it lacks a
  /// brace, and a file only if none of it could be parsed.
  bool broken() const { return record_->broken; }
  bool isStatement() const {
    return kind() >= SyntaxKind::LetBinding && kind() <= SyntaxKind::ExpressionStatement;
  }
  bool isExpression() const {
    return (kind() >= SyntaxKind::Local && kind() <= SyntaxKind::Match) || kind() == SyntaxKind::Array;
  }

  /// Iterating over a node visits its children.
  class Iterator;
  Iterator begin() const;
  Iterator end() const;
  /// These take time in proportion to the number of children; none if there is no such child.
  SyntaxNode child(size_t index) const;
  SyntaxNode find(SyntaxKind kind) const;
  SyntaxNode lastChild() const;
  size_t childCount() const;
  /// The written type of a `Binder`, or the result type of a `Signature`, if it has one.
  SyntaxNode annotation() const;
  /// Takes time in proportion to the distance from the parent's start.
  SyntaxNode parent() const;

  const SyntaxTree& tree() const { return *tree_; }
  const SyntaxRecord* record() const { return record_; }

 private:
  const SyntaxTree* tree_ = nullptr;
  const SyntaxRecord* record_ = nullptr;
};

class SyntaxNode::Iterator {
 public:
  explicit Iterator(SyntaxNode node) : node_(node) {}
  SyntaxNode operator*() const { return node_; }
  Iterator& operator++() {
    node_.record_ += node_.record_->size;
    return *this;
  }
  bool operator==(const Iterator& other) const { return node_.record_ == other.node_.record_; }

 private:
  SyntaxNode node_;
};

/// One repair that the parser made. `SyntaxTree::diagnostics` words the first of each mistake.
struct SyntaxFault {
  enum class Kind : uint8_t {
    Missing,
    Unexpected,
    MissingResult,
    UnclosedComment,
    UnclosedString,
    TooDeep,
    Unreadable,
  };
  Kind kind = Kind::Missing;
  SourceRange range;
  /// What would have fitted, in words.
  std::string expected;

  bool operator==(const SyntaxFault&) const = default;
};

/// What parsing some text gives, each part in the order of the text.
struct ParsedText {
  std::vector<SyntaxRecord> records;
  std::vector<SourceRange> comments;
  std::vector<SyntaxFault> faults;

  bool operator==(const ParsedText&) const = default;
};

class SyntaxTree {
 public:
  /// Parses a program's text without its metadata; `findMetadata` says where to cut. Any text gives a tree.
  explicit SyntaxTree(std::string text);

  /// Replaces part of the text. The result equals a fresh parse, but only the statements near the edit are
  /// parsed again. The caller cuts the metadata anew if the edit may have moved its marker.
  void edit(SourceRange range, std::string_view replacement);

  std::string_view text() const { return text_; }
  std::string_view text(SourceRange range) const {
    return {text_.data() + range.begin, range.end - range.begin};
  }
  SyntaxNode root() const { return {this, parsed_.records.data()}; }
  /// Every node, each before its descendants; make handles with `SyntaxNode(&tree, &record)`.
  std::span<const SyntaxRecord> records() const { return parsed_.records; }
  std::span<const SourceRange> comments() const { return parsed_.comments; }
  const ParsedText& parsed() const { return parsed_; }

  /// The nodes from the root down to the innermost one that holds `offset` or ends at it.
  std::vector<SyntaxNode> pathTo(uint32_t offset) const;
  /// The innermost node with exactly this range, if there is one.
  SyntaxNode nodeWithRange(SourceRange range) const;

  bool hasErrors() const { return !parsed_.faults.empty(); }
  /// One error for each mistake.
  Diagnostics diagnostics() const;

 private:
  std::string text_;
  ParsedText parsed_;
};

inline std::string_view SyntaxNode::text() const { return tree_->text(range()); }
inline SyntaxNode::Iterator SyntaxNode::begin() const { return Iterator({tree_, record_ + 1}); }
inline SyntaxNode::Iterator SyntaxNode::end() const { return Iterator({tree_, record_ + record_->size}); }

inline SyntaxNode SyntaxNode::child(size_t index) const {
  for (const SyntaxNode node : *this) {
    if (index-- == 0) return node;
  }
  return {};
}

}  // namespace baton
