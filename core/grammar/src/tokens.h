// The tokens that no regular expression describes: nested comments, raw names, strings and TIR.
#pragma once

#include "scanner.h"

/// Consumes a block comment whose `/*` has been read. Comments nest, except in the name after
/// `span=`, which TVM inserts verbatim. `commentEnd` in core/syntax/lexical.cpp mirrors this.
/// Says whether it ended in a span.
static bool skipBlockComment(TSLexer* lexer) {
  const bool annotation =
      eat(lexer, ' ') && (lexer->lookahead == 't' ? eatText(lexer, "ty=") : lexer->lookahead == 's');
  bool inSpan = false;
  int32_t previous = ' ';
  for (unsigned depth = 1; depth > 0 && !atEnd(lexer);) {
    const int32_t c = lexer->lookahead;
    if (annotation && previous == ' ' && c == 's') {
      inSpan |= eatText(lexer, "span=");
    } else {
      advance(lexer);
    }
    if (c == '\n') inSpan = false;
    if (c == '/' && !inSpan && eat(lexer, '*')) ++depth;
    if (c == '*' && eat(lexer, '/') &&
        !(inSpan && previous != ' ' &&
          (isWordCharacter(lexer->lookahead) || isOneOf(lexer->lookahead, ":*"))))
      --depth;
    previous = c;
  }
  return inSpan;
}

/// Lengthens a span's comment if its `*/` was part of the name: the position and another `*/` follow.
static void scanRestOfSpan(TSLexer* lexer) {
  while (!atEnd(lexer) && !isOneOf(lexer->lookahead, ";{}\"\r\n")) {
    const int32_t c = lexer->lookahead;
    advance(lexer);
    if (c == '/' && isOneOf(lexer->lookahead, "/*")) return;
    if (c != ':' || !isDigit(lexer->lookahead)) continue;
    while (isDigit(lexer->lookahead)) advance(lexer);
    if (eatText(lexer, " */")) {
      lexer->mark_end(lexer);
      return;
    }
  }
}

static void skipLine(TSLexer* lexer) {
  while (lexer->lookahead != '\n' && lexer->lookahead != '\r' && !atEnd(lexer)) advance(lexer);
}

/// Consumes the rest of a comment whose `/` has been read, if it is one.
static bool skipComment(TSLexer* lexer) {
  if (eat(lexer, '*')) {
    skipBlockComment(lexer);
    return true;
  }
  if (!eat(lexer, '/')) return false;
  skipLine(lexer);
  return true;
}

/// Does what `skipComment` does, and makes a token of the comment.
static bool scanComment(TSLexer* lexer) {
  if (!eat(lexer, '*')) return skipComment(lexer) && finish(lexer, kComment);
  const bool inSpan = skipBlockComment(lexer);
  finish(lexer, kComment);
  if (inSpan) scanRestOfSpan(lexer);
  return true;
}

/// Consumes a string up to its closing quote or the end of its line, and says whether it was closed.
static bool skipStringLine(TSLexer* lexer) {
  const int32_t quote = lexer->lookahead;
  advance(lexer);
  while (!isOneOf(lexer->lookahead, "\r\n") && !atEnd(lexer)) {
    if (eat(lexer, quote)) return true;
    if (eat(lexer, '\\') && isOneOf(lexer->lookahead, "\r\n")) break;
    advance(lexer);
  }
  return false;
}

/// Old printers let strings span lines. A string does so here only if its next quote is followed
/// by what follows a value, so that a half-typed one stays on its line.
static void scanString(TSLexer* lexer) {
  const int32_t quote = lexer->lookahead;
  const bool closed = skipStringLine(lexer);
  lexer->mark_end(lexer);
  if (closed) return;
  for (int left = kLookAhead; left > 0 && lexer->lookahead != quote && !atEnd(lexer); --left) advance(lexer);
  if (eat(lexer, quote) && isOneOf(lexer->lookahead, ",)]}")) lexer->mark_end(lexer);
}

/// Beyond ASCII, that is all but the blanks and quotes that slip in when text is pasted.
static inline bool isNameCharacter(int32_t c) {
  if (c < 128) return isWordCharacter(c) || isOneOf(c, "$#~|&'@\\");
  return c != 0xA0 && (c < 0x2000 || c > 0x202F) && c != 0x3000 && c != 0xFEFF;
}

/// Where a name stands, which decides how much of the text around it can be part of it.
typedef enum NamePlace { kUse, kBinder, kGlobalName } NamePlace;

/// Consumes the punctuation between two words of a raw name, and says whether a name can hold it.
static bool skipJoint(TSLexer* lexer, NamePlace place, bool isPath) {
  switch (lexer->lookahead) {
    case '.':
    case '/':
    case '-':
      // A second `/` would start a comment.
      while (eat(lexer, '.') || eat(lexer, '-') || (eat(lexer, '/') && lexer->lookahead != '/')) continue;
      return true;
    case '+':  // `%x+1` is a sum, but the name of a compiler such as `c++` ends up in names.
      advance(lexer);
      if (!eat(lexer, '+')) return isLetter(lexer->lookahead);
      while (eat(lexer, '+')) continue;
      return true;
    case ':':  // `%x:int32` is an annotation.
      advance(lexer);
      return eat(lexer, ':') || isDigit(lexer->lookahead) || place != kBinder;
    case ';':  // TFLite joins the paths of fused layers so.
      return isPath && eat(lexer, ';');
    default:
      return false;
  }
}

/// Consumes a word, and says whether it is no float literal, as in `%x-0.5f`.
static bool skipNameWord(TSLexer* lexer, bool maybeLiteral) {
  if (maybeLiteral && isDigit(lexer->lookahead)) {
    while (isDigit(lexer->lookahead) || isOneOf(lexer->lookahead, ".e")) advance(lexer);
    if (eat(lexer, 'f')) {
      while (isDigit(lexer->lookahead)) advance(lexer);
      if (!isNameCharacter(lexer->lookahead)) return false;
    }
  }
  while (isNameCharacter(lexer->lookahead)) advance(lexer);
  return true;
}

/// Consumes a subscript that is part of a name, as in `%split[0]`.
static bool skipSubscript(TSLexer* lexer) {
  advance(lexer);
  while (isNameCharacter(lexer->lookahead) || isOneOf(lexer->lookahead, ".:,-/ ")) advance(lexer);
  return eat(lexer, ']');
}

/// Scans the part of a name before any blank, and says whether the lexer stands at its end.
static bool scanNameParts(TSLexer* lexer, NamePlace place) {
  for (bool isPath = false;;) {
    while (isNameCharacter(lexer->lookahead)) advance(lexer);
    lexer->mark_end(lexer);
    const int32_t joint = lexer->lookahead;
    if (joint == '[' && place != kGlobalName) {
      if (!skipSubscript(lexer)) return false;
      continue;
    }
    if (!isOneOf(joint, "./-+:;")) return true;
    if (!skipJoint(lexer, place, isPath)) {
      // `%a:b` is a name if an annotation follows it.
      if (joint != ':' || !isLetter(lexer->lookahead)) return false;
      skipNameWord(lexer, false);
      if (lexer->lookahead == ':') lexer->mark_end(lexer);
      return false;
    }
    if (!isNameCharacter(lexer->lookahead)) {
      if ((joint == '/' || joint == ':') && isOneOf(lexer->lookahead, ":,)")) lexer->mark_end(lexer);
      return false;
    }
    const bool isInfix = joint == '-' || joint == '+';
    if (!skipNameWord(lexer, isInfix)) return false;
    if (joint == '/') isPath = true;
    // In `%a-exp(%b)` and `%a+nn.relu(%b)`, the word starts an operand.
    if (isInfix && place == kUse) {
      while (eat(lexer, '.')) skipNameWord(lexer, false);
      if (isOneOf(lexer->lookahead, "([")) return false;
    }
  }
}

/// Scans a name whose `%` or `@` has been read. TVM prints the names of imported models raw, so
/// this takes in punctuation wherever Relay's own syntax could not continue with it.
static void scanName(TSLexer* lexer, NamePlace place) {
  if (lexer->lookahead == '"') {
    skipStringLine(lexer);
    lexer->mark_end(lexer);
    return;
  }
  if (!scanNameParts(lexer, place) || place == kGlobalName) return;
  // Words after a blank count only if the name clearly ends after them.
  while (lexer->lookahead == ' ' || isOneOf(lexer->lookahead, "./-:")) {
    const int32_t joint = lexer->lookahead;
    advance(lexer);
    if (joint == ':') eat(lexer, ':');
    if (!isNameCharacter(lexer->lookahead) ||
        (joint == ':' && place == kBinder && isLetter(lexer->lookahead)))
      return;
    while (isNameCharacter(lexer->lookahead)) advance(lexer);
    if (isOneOf(lexer->lookahead, place == kBinder ? ":" : ",);\r\n")) lexer->mark_end(lexer);
  }
}

/// Consumes a TIR function after its `primfn`: up to the end of the first braces that follow no `=`.
/// Says whether it ended before the text did.
static bool skipTirFunction(TSLexer* lexer) {
  int32_t previous = 0;
  bool isBody = false;
  for (int depth = 0; !atEnd(lexer);) {
    const int32_t c = lexer->lookahead;
    if (c == '"') {
      skipStringLine(lexer);
      continue;
    }
    advance(lexer);
    if (c == '{' && depth++ == 0) isBody = previous != '=';
    if (c == '}' && --depth <= 0 && isBody) return true;
    if (!isSpace(c)) previous = c;
  }
  return false;
}

/// Consumes the rest of a number as TVM's debugging output casts it, such as `(bool)0`, if that is what
/// follows.
static bool skipCastNumber(TSLexer* lexer) {
  while (isWordCharacter(lexer->lookahead)) advance(lexer);
  if (!eat(lexer, ')')) return false;
  eat(lexer, '-');
  if (!isDigit(lexer->lookahead)) return false;
  while (isWordCharacter(lexer->lookahead) || lexer->lookahead == '.') advance(lexer);
  return true;
}

/// Scans up to a comment, the end of the line or the enclosing `}`, whichever comes first outside brackets.
static bool scanDebugValue(TSLexer* lexer) {
  for (int depth = 0; !atEnd(lexer) && (depth > 0 || !isOneOf(lexer->lookahead, "\r\n}"));) {
    const int32_t c = lexer->lookahead;
    if (c == '"') {
      skipStringLine(lexer);
    } else {
      advance(lexer);
    }
    if (c == '/' && depth <= 0 && isOneOf(lexer->lookahead, "/*")) break;
    depth += isOneOf(c, "([{") - isOneOf(c, ")]}");
    if (!isSpace(c)) finish(lexer, kIdentifier);
  }
  return true;
}

/// Says whether the enclosing `(` is closed soon, before the end of the block.
static bool closesAhead(TSLexer* lexer) {
  int parens = 0, braces = 0;
  for (int left = kLookAhead; left > 0 && !atEnd(lexer);) {
    const int32_t c = lexer->lookahead;
    if (c == '"') {
      skipStringLine(lexer);
    } else {
      advance(lexer);
    }
    if (c == '/' && skipComment(lexer)) continue;
    // The answer must not change when the text is formatted.
    left -= !isSpace(c) && c != ',';
    parens += (c == '(') - (c == ')');
    braces += (c == '{') - (c == '}');
    if (parens < 0 || braces < 0) return parens < 0;
  }
  return false;
}

/// Says whether the group whose `(` has been read is the last thing in its block.
static bool endsBlock(TSLexer* lexer) {
  if (!closesAhead(lexer)) return false;
  skipSpace(lexer);
  while (eat(lexer, '/')) {
    if (!skipComment(lexer)) return false;
    skipSpace(lexer);
  }
  return atEnd(lexer) || lexer->lookahead == '}';
}

/// Consumes the rest of a word such as `t-0`, and says whether a digit followed one of its `-`.
static bool skipNumberedTail(TSLexer* lexer) {
  bool numbered = false;
  while (eat(lexer, '-') && isWordCharacter(lexer->lookahead)) {
    numbered |= isDigit(lexer->lookahead);
    while (isWordCharacter(lexer->lookahead) || lexer->lookahead == '.') advance(lexer);
    if (numbered) lexer->mark_end(lexer);
  }
  return numbered;
}
