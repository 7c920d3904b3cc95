// The tokens of the external scanner, and the helpers that its parts share.
#pragma once

#include <string.h>

#include "tree_sitter/parser.h"

/// In the order of `externals` in grammar.js.
typedef enum Token {
  kComment,
  kUnexpected,
  kLocal,
  kGlobal,
  kString,
  kAttributeName,
  kTirFunction,
  kMetadata,
  kChainStart,
  kMissingBlock,
  kEnd,
  kInSignature,
  kInRecovery,
  kIdentifier,
  kNumber,
  kGraph,
  kIndex,
  kLoopVariable,
  kOpenParen,
  kCloseParen,
  kOpenBracket,
  kCloseBracket,
  kOpenBrace,
  kCloseBrace,
  kComma,
  kSemicolon,
  kColon,
  kEquals,
  kFatArrow,
  kArrow,
  kDot,
  kQuestion,
  kOperator,
  kLet,
  kIf,
  kElse,
  kIn,
  kDef,
  kType,
  kDoubleSemicolon,
  kPercent,
  kNoToken,
} Token;

/// How many characters the scanner looks ahead to tell a mistake from a rare but valid form.
enum { kLookAhead = 1024 };

static inline void advance(TSLexer* lexer) { lexer->advance(lexer, false); }

static inline bool eat(TSLexer* lexer, int32_t c) {
  if (lexer->lookahead != c) return false;
  advance(lexer);
  return true;
}

static inline bool atEnd(TSLexer* lexer) { return lexer->lookahead == 0 && lexer->eof(lexer); }
static inline bool isOneOf(int32_t c, const char* set) { return c > 0 && c < 128 && strchr(set, c); }
static inline bool isSpace(int32_t c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }
static inline bool isDigit(int32_t c) { return c >= '0' && c <= '9'; }

/// Matches LETTER in grammar.js, which leaves out Unicode's blanks and punctuation.
static inline bool isLetter(int32_t c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c >= 0xC0 && c <= 0x1FFF) ||
         (c >= 0x3040 && c <= 0xD7FF);
}

static inline bool isWordCharacter(int32_t c) { return isLetter(c) || isDigit(c); }

static inline void skipSpace(TSLexer* lexer) {
  while (isSpace(lexer->lookahead)) advance(lexer);
}

/// Consumes as much of `text` as is there, and says whether that was all of it.
static inline bool eatText(TSLexer* lexer, const char* text) {
  while (*text && eat(lexer, *text)) ++text;
  return *text == 0;
}

/// Ends the token at the current character.
static inline bool finish(TSLexer* lexer, Token token) {
  lexer->mark_end(lexer);
  lexer->result_symbol = token;
  return true;
}
