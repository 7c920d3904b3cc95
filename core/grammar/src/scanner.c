// The external scanner. It sees every token before the generated lexer does. If the token fits, it
// either scans it or steps aside. If not, it repairs the text, so that tree-sitter's own recovery,
// which often swallows the next binding, never runs. It keeps no state.
#include "scanner.h"

#include "tokens.h"

/// What the next token is, as far as choosing a repair needs to know.
typedef enum Upcoming {
  kStray,           // Never a reason to close anything.
  kOperand,         // The start of an expression, a type, a pattern or a value.
  kWord,            // An operand that can also be a type.
  kInfix,           // Punctuation that follows an operand.
  kAssignment,      // `=`
  kParenEnd,        // `)`
  kBracketEnd,      // `]`
  kBodyStart,       // `{` or `->`
  kStatementEdge,   // `;`, `}` or the start of a binding.
  kDefinitionEdge,  // The start of a definition, or the end of the text.
} Upcoming;

typedef struct Context {
  TSLexer* lexer;
  const bool* valid;
  bool onNewLine;
  bool afterSpace;
} Context;

/// Produces a token of no width, right after the previous one.
static bool supply(const Context* context, Token token) {
  context->lexer->result_symbol = token;
  return true;
}

static Token firstValid(const Context* context, const Token* tokens) {
  while (*tokens != kNoToken && !context->valid[*tokens]) ++tokens;
  return *tokens;
}

/// The token without which nothing can be closed here, if there is one.
static Token requiredToken(const Context* context) {
  static const Token closers[] = {kCloseParen, kCloseBracket, kSemicolon, kCloseBrace, kComma, kNoToken};
  static const Token required[] = {kEquals, kFatArrow, kIdentifier,  kMissingBlock, kOpenBrace, kArrow,
                                   kElse,   kIn,       kColon,       kIndex,        kOpenParen, kLoopVariable,
                                   kLocal,  kGlobal,   kOpenBracket, kTirFunction,  kDef,       kNoToken};
  return firstValid(context, closers) == kNoToken ? firstValid(context, required) : kNoToken;
}

static Token closingBracket(const Context* context) {
  static const Token brackets[] = {kCloseParen, kCloseBracket, kNoToken};
  return firstValid(context, brackets);
}

/// The next step towards the end of the current statement.
static Token closingToken(const Context* context) {
  static const Token closers[] = {kCloseParen, kCloseBracket, kEnd, kCloseBrace, kSemicolon, kNoToken};
  if (context->valid[kSemicolon] && !context->valid[kCloseParen] && !context->valid[kComma])
    return kSemicolon;
  const Token closer = firstValid(context, closers);
  return closer != kNoToken ? closer : requiredToken(context);
}

static Token repairBeforeOperand(const Context* context, Upcoming upcoming) {
  const bool* valid = context->valid;
  if (valid[kComma]) {
    if (valid[kInSignature] && valid[kColon] && upcoming == kWord) return kColon;
    const bool continuesList =
        !context->onNewLine || !valid[kOperator] || valid[kPercent] || !valid[kCloseParen];
    return continuesList || closesAhead(context->lexer) ? kComma : kCloseParen;
  }
  const Token required = requiredToken(context);
  if (required == kMissingBlock && !context->onNewLine) return kOpenBrace;
  if (required != kNoToken && !(valid[kIdentifier] && !context->onNewLine)) return required;
  return context->onNewLine && !valid[kInSignature] ? closingToken(context) : kNoToken;
}

/// The token to supply before one that does not fit, or `kNoToken` to skip that one.
static Token chooseRepair(const Context* context, Upcoming upcoming) {
  const bool* valid = context->valid;
  const bool atStatementStart = valid[kLet] && (valid[kCloseBrace] || valid[kEnd]);
  if (atStatementStart) return upcoming == kDefinitionEdge && valid[kCloseBrace] ? kCloseBrace : kNoToken;
  const Token required = requiredToken(context);
  const Token missingOperand =
      valid[kEquals] || valid[kFatArrow] || (valid[kOpenBrace] && !valid[kIdentifier]) ? kNoToken : required;
  switch (upcoming) {
    case kStray:
      return kNoToken;
    case kOperand:
    case kWord:
      return repairBeforeOperand(context, upcoming);
    case kInfix:
      return missingOperand;
    case kAssignment:
    case kParenEnd:
      return valid[kCloseBracket] ? kCloseBracket : missingOperand;
    case kBracketEnd:
      return valid[kCloseParen] && !valid[kInSignature] ? kCloseParen : missingOperand;
    case kBodyStart:
      return closingBracket(context) != kNoToken ? closingBracket(context) : required;
    case kStatementEdge:
    case kDefinitionEdge:
      return closingToken(context);
  }
  return kNoToken;
}

/// Repairs the text before a token that does not fit and that the lexer has just passed.
static bool repair(const Context* context, Upcoming upcoming) {
  const Token token = chooseRepair(context, upcoming);
  return token == kNoToken ? finish(context->lexer, kUnexpected) : supply(context, token);
}

/// Steps aside for the generated lexer if the token fits.
static bool admit(const Context* context, bool fits, Upcoming upcoming) {
  return !fits && repair(context, upcoming);
}

/// Handles `let` or `%N =`, which on a new line more often follow a half-typed line than continue it.
static bool admitBinding(const Context* context) {
  const bool* valid = context->valid;
  if (valid[kChainStart] && !context->onNewLine) return supply(context, kChainStart);
  const bool isArgument = valid[kAttributeName] && context->onNewLine;
  return admit(context, valid[kLet] && (!isArgument || closesAhead(context->lexer)), kStatementEdge);
}

static bool scanSigil(const Context* context, Token token) {
  TSLexer* lexer = context->lexer;
  const bool* valid = context->valid;
  advance(lexer);
  // Among extents this is the remainder, unless a variable's name shows that a `)` is missing.
  if (token == kLocal && valid[kPercent] && (!isLetter(lexer->lookahead) || !context->afterSpace))
    return false;
  if (!isNameCharacter(lexer->lookahead) && lexer->lookahead != '"') return repair(context, kStray);
  if (token == kLocal && valid[kLoopVariable] && isWordCharacter(lexer->lookahead)) return false;
  if (token == kLocal && isDigit(lexer->lookahead)) {
    while (isDigit(lexer->lookahead)) advance(lexer);
    // `let %0` is read as a name, so that the message can say what is wrong with it.
    if (valid[kLocal] && !valid[kNumber] && !valid[kGraph] && !context->onNewLine)
      return finish(lexer, kLocal);
    skipSpace(lexer);
    if (eat(lexer, '=') && !isOneOf(lexer->lookahead, "=>")) return admitBinding(context);
    return admit(context, valid[kGraph], kOperand);
  }
  if (!valid[token]) {
    const Token supplied = chooseRepair(context, kOperand);
    if (supplied != kNoToken) return supply(context, supplied);
  }
  scanName(lexer, token == kGlobal ? kGlobalName : valid[kNumber] ? kUse : kBinder);
  return supply(context, valid[token] ? token : kUnexpected);
}

static bool scanToEnd(TSLexer* lexer, Token token) {
  while (!atEnd(lexer)) advance(lexer);
  return finish(lexer, token);
}

static bool scanMetadata(const Context* context) {
  return context->valid[kMetadata] ? scanToEnd(context->lexer, kMetadata) : repair(context, kDefinitionEdge);
}

/// Handles a word that is followed by a blank and a name, as keywords are.
static bool admitKeyword(const Context* context, const char* word) {
  const bool* valid = context->valid;
  if (strcmp(word, "let") == 0 || strcmp(word, "free_var") == 0) return admitBinding(context);
  if (strcmp(word, "def") == 0) return admit(context, valid[kDef], kDefinitionEdge);
  if (strcmp(word, "type") == 0) return admit(context, valid[kType], kDefinitionEdge);
  if (strcmp(word, "extern") == 0 || strcmp(word, "prim") == 0)
    return admit(context, valid[kDef] && valid[kEnd], kDefinitionEdge);
  return admit(context, valid[kIdentifier], kWord);
}

/// Whether the generated lexer would take the word as the start of a longer token that does not fit here.
static bool startsUnfitToken(const Context* context, const char* word) {
  const bool* valid = context->valid;
  if (context->lexer->lookahead == '?') return strcmp(word, "match") == 0 && !(valid[kGraph] && valid[kIf]);
  if (context->lexer->lookahead != '[') return false;
  if (strcmp(word, "meta") == 0) return !valid[kNumber] || valid[kLoopVariable];
  return strcmp(word, "custom") == 0 && (!valid[kQuestion] || valid[kString]);
}

/// Whether a `-` after the word is arithmetic or a sign, rather than part of a name such as `t-0`.
static bool endsBeforeMinus(const Context* context, const char* word) {
  if (!context->valid[kIdentifier] || context->valid[kLoopVariable]) return true;
  return strncmp(word, "inff", 4) == 0 || strncmp(word, "nanf", 4) == 0 || strcmp(word, "True") == 0 ||
         strcmp(word, "False") == 0;
}

static bool scanWord(const Context* context) {
  TSLexer* lexer = context->lexer;
  const bool* valid = context->valid;
  char word[10] = {0};
  for (size_t length = 0; isWordCharacter(lexer->lookahead) || lexer->lookahead == '.'; advance(lexer)) {
    if (length + 1 < sizeof word) word[length++] = lexer->lookahead < 128 ? (char)lexer->lookahead : '_';
  }
  if (valid[kTirFunction] && strcmp(word, "primfn") == 0 && lexer->lookahead == '(') {
    return finish(lexer, skipTirFunction(lexer) ? kTirFunction : kUnexpected);
  }
  if (strcmp(word, "METADATA") == 0 && eat(lexer, ':')) return scanMetadata(context);
  if ((valid[kElse] && strcmp(word, "else") == 0) || (valid[kIn] && strcmp(word, "in") == 0)) return false;
  if (valid[kIf] && strcmp(word, "if") == 0) return false;
  // Debugging builds of TVM 0.9 printed the arguments' types after the arguments. Each is one word here.
  if (valid[kGraph] && strcmp(word, "Tensor") == 0 && lexer->lookahead == '[') {
    while (!atEnd(lexer) && !isOneOf(lexer->lookahead, "];\n")) advance(lexer);
    return finish(lexer, eat(lexer, ']') ? kIdentifier : kUnexpected);
  }
  if (valid[kIdentifier] && startsUnfitToken(context, word)) return finish(lexer, kIdentifier);
  const bool numbered = !endsBeforeMinus(context, word) && skipNumberedTail(lexer);
  if (valid[kAttributeName]) {
    while (isWordCharacter(lexer->lookahead) || isOneOf(lexer->lookahead, ".:-/+$")) advance(lexer);
  }
  const bool spaced = isSpace(lexer->lookahead);
  skipSpace(lexer);
  if (valid[kAttributeName] && lexer->lookahead == '=') {
    finish(lexer, kAttributeName);
    advance(lexer);
    return !isOneOf(lexer->lookahead, "=>") || !valid[kIdentifier];
  }
  if (numbered) return supply(context, kIdentifier);
  if (spaced && (isLetter(lexer->lookahead) || isOneOf(lexer->lookahead, "%@")))
    return admitKeyword(context, word);
  return admit(context, valid[kIdentifier], kWord);
}

static bool scanNumber(const Context* context) {
  if (context->valid[kNumber] || context->valid[kIndex]) return false;
  while (isWordCharacter(context->lexer->lookahead) || context->lexer->lookahead == '.')
    advance(context->lexer);
  return repair(context, kOperand);
}

static bool scanQuoted(const Context* context) {
  if (!context->valid[kString]) {
    const Token supplied = context->valid[kComma] ? chooseRepair(context, kOperand) : kNoToken;
    if (supplied != kNoToken) return supply(context, supplied);
  }
  scanString(context->lexer);
  // TVM 0.6 took an attribute's string by position. Among a call's arguments it is one word here.
  if (context->valid[kGraph] && context->valid[kAttributeName] && isOneOf(context->lexer->lookahead, ",)"))
    return supply(context, kIdentifier);
  return supply(context, context->valid[kString] ? kString : kUnexpected);
}

static bool scanMinus(const Context* context) {
  TSLexer* lexer = context->lexer;
  const bool* valid = context->valid;
  if (eat(lexer, '>')) return admit(context, valid[kArrow], kBodyStart);
  if (valid[kOperator] || (valid[kNumber] && (valid[kGraph] || valid[kLoopVariable]))) return false;
  while (eat(lexer, '-')) continue;
  const bool isNumber =
      isDigit(lexer->lookahead) || eatText(lexer, lexer->lookahead == 'i' ? "inff" : "nanf");
  return admit(context, isNumber && valid[kNumber], isNumber ? kOperand : kStray);
}

/// A `;` inside parentheses is a sequence only if they are closed soon.
static bool scanSemicolon(const Context* context) {
  const bool* valid = context->valid;
  if (valid[kSemicolon] && valid[kCloseParen])
    return !closesAhead(context->lexer) && supply(context, kCloseParen);
  if (valid[kInSignature] && closesAhead(context->lexer)) return repair(context, kStray);
  // The generated lexer would take both characters even where only the first fits.
  if (valid[kSemicolon] && !valid[kDoubleSemicolon] && context->lexer->lookahead == ';')
    return finish(context->lexer, kSemicolon);
  return admit(context, valid[kSemicolon], kStatementEdge);
}

/// Whether a `(` opens the result of a block, on the line after a binding that lacks its `;`. As a call it
/// would leave the block without a result.
static bool startsResult(const Context* context) {
  const bool* valid = context->valid;
  const bool endsBinding = valid[kSemicolon] && valid[kDot] && !valid[kDoubleSemicolon];
  return context->onNewLine && endsBinding && endsBlock(context->lexer);
}

static bool scanPunctuation(const Context* context) {
  TSLexer* lexer = context->lexer;
  const bool* valid = context->valid;
  const bool mayCompare = valid[kOperator] && !valid[kPercent];
  const bool afterScalar = mayCompare && !valid[kDot];
  const int32_t c = lexer->lookahead;
  advance(lexer);
  switch (c) {
    case '(':
      if (valid[kString] && valid[kQuestion]) return skipCastNumber(lexer) && finish(lexer, kNumber);
      if (startsResult(context)) return supply(context, kSemicolon);
      return admit(context, valid[kOpenParen], kWord);
    case ')':
      return admit(context, valid[kCloseParen], kParenEnd);
    case '[':
      return admit(context, valid[kOpenBracket], kStray);
    case ']':
      return admit(context, valid[kCloseBracket], kBracketEnd);
    case '{':
      return admit(context, valid[kOpenBrace], kBodyStart);
    case '}':
      return admit(context, valid[kCloseBrace], valid[kEnd] ? kStray : kStatementEdge);
    case ',':
      return admit(context, valid[kComma], kInfix);
    case ';':
      return scanSemicolon(context);
    case '.':
      return admit(context, valid[kDot], kStray);
    case '^':
      return admit(context, valid[kDot], kStray);
    case '?':
      return admit(context, valid[kQuestion], kStray);
    case ':':
      if (valid[kColon] && lexer->lookahead == '=') return finish(lexer, kColon);
      if (valid[kDot] && eat(lexer, '=')) return false;
      return admit(context, valid[kColon], kInfix);
    case '=':
      if (eat(lexer, '>')) return admit(context, valid[kFatArrow], kInfix);
      if (eat(lexer, '=')) return admit(context, mayCompare, kInfix);
      return admit(context, valid[kEquals], kAssignment);
    case '!':
      if (eat(lexer, '=')) return admit(context, mayCompare, kInfix);
      return admit(context, valid[kLoopVariable] && valid[kNumber], kStray);
    case '&':
    case '|':
      return admit(context, eat(lexer, c) && afterScalar, kStray);
    case '-':
      return scanMinus(context);
    case '/':
      if (scanComment(lexer)) return true;
      return admit(context, valid[kOperator], kInfix);
    case '*':
    case '+':
      return admit(context, valid[kOperator], kInfix);
    case '<':
    case '>':
      return admit(context, mayCompare, kInfix);
    case '#':
      if (!eat(lexer, '[')) return repair(context, kStray);
      if (eatText(lexer, "metadata]")) return scanMetadata(context);
      return admit(context, valid[kEnd] && valid[kLet], kStray);
    default:
      return repair(context, kStray);
  }
}

bool tree_sitter_relay_external_scanner_scan(void* payload, TSLexer* lexer, const bool* valid) {
  (void)payload;
  Context context = {lexer, valid, false, isSpace(lexer->lookahead)};
  lexer->mark_end(lexer);
  while (isSpace(lexer->lookahead)) {
    context.onNewLine |= lexer->lookahead == '\n';
    lexer->advance(lexer, true);
  }
  const int32_t c = lexer->lookahead;
  if (valid[kInRecovery]) return eat(lexer, '/') && scanComment(lexer);
  if (atEnd(lexer)) {
    const Token token = valid[kEnd]                                 ? kEnd
                        : valid[kCloseBrace] && !valid[kCloseParen] ? kCloseBrace
                                                                    : closingToken(&context);
    return token != kNoToken && supply(&context, token);
  }
  const bool isModuleValue = valid[kString] && valid[kIdentifier] && !valid[kNumber];
  if (isModuleValue && !isOneOf(c, "\"'/}")) return scanDebugValue(lexer);
  if (c == '%') return scanSigil(&context, kLocal);
  if (c == '@') return scanSigil(&context, kGlobal);
  if (c == '"' || c == '\'') return scanQuoted(&context);
  if (isLetter(c)) return scanWord(&context);
  return isDigit(c) ? scanNumber(&context) : scanPunctuation(&context);
}

void* tree_sitter_relay_external_scanner_create(void) { return NULL; }

void tree_sitter_relay_external_scanner_destroy(void* payload) { (void)payload; }

unsigned tree_sitter_relay_external_scanner_serialize(void* payload, char* buffer) {
  (void)payload;
  (void)buffer;
  return 0;
}

void tree_sitter_relay_external_scanner_deserialize(void* payload, const char* buffer, unsigned length) {
  (void)payload;
  (void)buffer;
  (void)length;
}
