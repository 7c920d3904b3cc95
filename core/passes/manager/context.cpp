#include "core/passes/manager/context.h"

#include "core/passes/manager/registry.h"
#include "core/support/from_chars.h"

namespace baton {
namespace {

using Kind = AttrValue::Kind;

thread_local std::vector<PassContext*> entered;

std::string_view describe(Kind kind) {
  return kind == Kind::Bool    ? "true or false"
         : kind == Kind::Int   ? "a whole number"
         : kind == Kind::Float ? "a number"
         : kind == Kind::List  ? "a list"
                               : "text";
}

/// The number that the whole text spells, or else the text.
template <class Number>
AttrValue numberOrText(const std::string& text) {
  Number number{};
  const auto [end, problem] = fromChars(text.data(), text.data() + text.size(), number);
  return problem == std::errc() && end == text.data() + text.size() ? AttrValue(number) : AttrValue(text);
}

}  // namespace

bool PassContext::enables(const PassInfo& pass) const {
  return !disabledPasses.contains(pass.name) &&
         (requiredPasses.contains(pass.name) || pass.optLevel <= optLevel);
}

void PassContext::setOption(const std::string& key, const AttrValue& value) {
  const Kind wanted = findPassOption(key).fallback.kind();
  const bool widens = wanted == Kind::Float && value.kind() == Kind::Int;
  if (value.kind() != wanted && !widens)
    throw Error("the option {} takes {}, not {}", key, describe(wanted), value);
  options_[key] = widens ? AttrValue(value.real()) : value;
}

void PassContext::setOptionFromText(const std::string& key, const std::string& text) {
  const Kind wanted = findPassOption(key).fallback.kind();
  if (wanted == Kind::Bool && (text == "true" || text == "false")) return setOption(key, text == "true");
  setOption(key, wanted == Kind::Int     ? numberOrText<int64_t>(text)
                 : wanted == Kind::Float ? numberOrText<double>(text)
                                         : AttrValue(text));
}

AttrValue PassContext::option(const std::string& key) const {
  const auto found = options_.find(key);
  return found != options_.end() ? found->second : findPassOption(key).fallback;
}

PassContext* PassContext::current() { return entered.empty() ? nullptr : entered.back(); }

void PassContext::within(FunctionRef<void()> work) {
  enter();
  try {
    work();
  } catch (...) {
    exit();
    throw;
  }
  exit();
}

void PassContext::enter() {
  size_t done = 0;
  try {
    for (; done < instruments.size(); ++done) instruments[done]->enterContext();
  } catch (...) {
    const auto abandoned = std::exchange(instruments, {});
    for (size_t i = 0; i < done; ++i) abandoned[i]->exitContext();
    throw;
  }
  entered.push_back(this);
}

void PassContext::exit() {
  if (current() != this) throw Error("a pass context can only be left while it is the current one");
  entered.pop_back();
  analyses = {};
  try {
    for (const auto& instrument : instruments) instrument->exitContext();
  } catch (...) {
    instruments.clear();
    throw;
  }
}

}  // namespace baton
