// Parses a formula by recursive descent, straight into the closures that evaluate it.
#include "core/ops/declared/formula.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/ops/declared/formula_values.h"
#include "core/support/characters.h"

namespace baton {
namespace {

using Term = std::function<FormulaValue(OpContext&)>;

Term constant(FormulaValue value) {
  return [value = std::move(value)](OpContext&) { return value; };
}

Term conditional(Term condition, Term ifTrue, Term ifFalse) {
  return [condition = std::move(condition), ifTrue = std::move(ifTrue),
          ifFalse = std::move(ifFalse)](OpContext& ctx) {
    const Scalar truth = truthOf(condition(ctx));
    if (truth.isConstant()) return truth.is(0) ? ifFalse(ctx) : ifTrue(ctx);
    return formula::choose(truth, ifTrue(ctx), ifFalse(ctx));
  };
}

/// As in Python, the result is the operand that decides.
Term logical(bool isOr, Term left, Term right) {
  return [isOr, left = std::move(left), right = std::move(right)](OpContext& ctx) -> FormulaValue {
    const FormulaValue first = left(ctx);
    const Scalar truth = truthOf(first);
    if (truth.isConstant()) return truth.is(0) == isOr ? right(ctx) : first;
    return isOr ? truth || truthOf(right(ctx)) : truth && truthOf(right(ctx));
  };
}

class Parser {
 public:
  Parser(Formula& formula, const OpDef& op) : formula_(formula), op_(op), rest_(formula.text) { advance(); }

  Term whole() {
    Term term = expression();
    if (!token_.empty()) fail("an operator");
    return term;
  }

 private:
  void advance() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
    size_t size = std::find_if_not(rest_.begin(), rest_.end(), isWordCharacter) - rest_.begin();
    if (size == 0 && !rest_.empty()) {
      const std::string_view pair = rest_.substr(0, 2);
      size = pair == "==" || pair == "!=" || pair == "<=" || pair == ">=" || pair == "//" ? 2 : 1;
      if (rest_[0] == '\'' || rest_[0] == '"') size = rest_.find(rest_[0], 1) + 1;
      if (size == 0) throw FormulaError{"a string is not closed"};
    }
    token_ = rest_.substr(0, size);
    rest_.remove_prefix(size);
  }
  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) fail(strFormat("`{}`", token));
  }
  [[noreturn]] void fail(std::string_view wanted) const {
    throw FormulaError{
        strFormat("expected {}, found {}", wanted, token_.empty() ? "the end" : strFormat("`{}`", token_))};
  }

  Term expression() {
    Term value = disjunction();
    if (!accept("if")) return value;
    Term condition = disjunction();
    expect("else");
    return conditional(std::move(condition), std::move(value), expression());
  }
  Term disjunction() {
    Term term = conjunction();
    while (accept("or")) term = logical(/*isOr=*/true, std::move(term), conjunction());
    return term;
  }
  Term conjunction() {
    Term term = negation();
    while (accept("and")) term = logical(/*isOr=*/false, std::move(term), negation());
    return term;
  }
  Term negation() {
    if (!accept("not")) return binary(0);
    return [operand = negation()](OpContext& ctx) -> FormulaValue { return !truthOf(operand(ctx)); };
  }

  Term binary(size_t level) {
    static const std::vector<std::string_view> kLevels[] = {
        {"==", "!=", "<", "<=", ">", ">="}, {"+", "-"}, {"*", "/", "//", "%"}};
    if (level == std::size(kLevels))
      return accept("-") ? combine("-", constant(Scalar(0)), binary(level)) : postfix();
    Term term = binary(level + 1);
    for (bool first = true;; first = false) {
      const auto symbol = std::find(kLevels[level].begin(), kLevels[level].end(), token_);
      if (symbol == kLevels[level].end()) return term;
      if (level == 0 && !first) fail("`and` between two comparisons");
      advance();
      term = combine(*symbol, std::move(term), binary(level + 1));
    }
  }
  static Term combine(std::string_view symbol, Term left, Term right) {
    return [symbol, left = std::move(left), right = std::move(right)](OpContext& ctx) {
      return formula::applyOperator(ctx, symbol, left(ctx), right(ctx));
    };
  }

  Term postfix() {
    Term term = atom();
    while (accept("[")) {
      Term begin = token_ == ":" ? constant({}) : expression(), end;
      if (accept(":")) end = token_ == "]" ? constant({}) : expression();
      expect("]");
      term = [list = std::move(term), begin = std::move(begin), end = std::move(end)](OpContext& ctx) {
        return end ? formula::slice(list(ctx), begin(ctx), end(ctx))
                   : formula::element(list(ctx), begin(ctx));
      };
    }
    return term;
  }

  std::vector<Term> listUntil(std::string_view closer) {
    std::vector<Term> items;
    while (!accept(closer)) {
      items.push_back(expression());
      if (token_ != closer && !accept(",")) fail(strFormat("`,` or `{}`", closer));
    }
    return items;
  }

  Term atom() {
    if (accept("(")) {
      Term inner = expression();
      expect(")");
      return inner;
    }
    if (accept("[")) {
      return [items = listUntil("]")](OpContext& ctx) -> FormulaValue {
        Index list;
        for (const Term& item : items) list.push_back(cast(kInt64, asInteger(item(ctx))));
        return list;
      };
    }
    const std::string_view word = token_;
    const bool isString = word.starts_with('\'') || word.starts_with('"');
    if (word.empty() || !(isString || isWordCharacter(word.front()))) fail("a value");
    advance();
    if (isString) return constant(std::string(word.substr(1, word.size() - 2)));
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error == std::errc() && end == word.data() + word.size()) return constant(Scalar(number));
    return accept("(") ? call(word) : name(word);
  }

  Term call(std::string_view word) {
    std::vector<std::string_view> names;
    for (const formula::Builtin& builtin : formula::builtins()) {
      names.push_back(builtin.name);
      if (builtin.name != word) continue;
      std::vector<Term> operands = listUntil(")");
      if (operands.size() != builtin.arity)
        throw FormulaError{strFormat("`{}` takes {}", word, counted(builtin.arity, "argument"))};
      return [apply = builtin.apply, operands = std::move(operands)](OpContext& ctx) {
        std::vector<FormulaValue> values;
        for (const Term& operand : operands) values.push_back(operand(ctx));
        return apply(ctx, values);
      };
    }
    throw FormulaError{strFormat("there is no function `{}`; there are `{}`", word, join(names, "`, `"))};
  }

  Term name(std::string_view word) {
    std::vector<std::string> known;
    for (size_t arg = 0; arg < op_.args.size(); ++arg) {
      if (op_.args[arg].name == word) return property(static_cast<int>(arg));
      known.emplace_back(op_.args[arg].name);
    }
    for (const AttrSpec& spec : op_.attrs) {
      if (spec.name == word) return attribute(spec);
      known.emplace_back(spec.name);
    }
    if (word == "None") return constant({});
    if (word == "True" || word == "False") return constant(Scalar(word == "True"));
    if (DType::parse(word)) return constant(std::string(word));
    const auto close = closestMatch(word, known);
    throw FormulaError{strFormat("`{}` is neither an argument nor an attribute{}", word,
                                 close ? "; did you mean `" + *close + "`?" : "")};
  }

  Term attribute(const AttrSpec& spec) {
    formula_.attrs.push_back(spec.name);
    return [name = spec.name, kind = spec.kind](OpContext& ctx) -> FormulaValue {
      if (kind == AttrKind::DType) return ctx.dtype(name).isVoid() ? "" : ctx.dtype(name).str();
      FormulaValue value = formula::fromAttribute(ctx.attr(name));
      if (kind == AttrKind::Ints && std::holds_alternative<Scalar>(value)) return Index{asInteger(value)};
      return value;
    };
  }

  Term property(int arg) {
    formula_.args.push_back(arg);
    if (!accept(".")) fail("`.shape`, `.dtype` or `.rank`");
    if (accept("shape")) return [arg](OpContext& ctx) -> FormulaValue { return ctx.tensor(arg).shape; };
    if (accept("dtype")) return [arg](OpContext& ctx) -> FormulaValue { return ctx.tensor(arg).dtype.str(); };
    if (accept("rank"))
      return [arg](OpContext& ctx) -> FormulaValue { return Scalar(ctx.tensor(arg).rank()); };
    fail("`shape`, `dtype` or `rank`");
  }

  Formula& formula_;
  const OpDef& op_;
  std::string_view rest_;
  std::string_view token_;
};

}  // namespace

Formula parseFormula(std::string text, const OpDef& op) {
  // The length also bounds how deep parsing and evaluation recurse.
  constexpr size_t kLongest = 2000;
  if (text.size() > kLongest)
    throw FormulaError{strFormat("a formula may have at most {} characters", kLongest)};
  Formula formula{.text = std::move(text)};
  formula.evaluate = Parser(formula, op).whole();
  return formula;
}

}  // namespace baton
