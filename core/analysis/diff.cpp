#include "core/analysis/diff.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/analysis/equality.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/support/line_diff.h"
#include "core/text/printer.h"

namespace baton {
namespace {

bool isNameCharacter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

/// Prints as a digest, since a tensor's number in the metadata says nothing about its value.
class Digest final : public ConstantData {
 public:
  explicit Digest(const Tensor& value)
      : type_(Type::of(value)), hash_(hashContents(value) & 0xffffffffffff) {}
  const Tensor* value() const override { return nullptr; }
  Type type() const override { return type_; }
  std::string metaName() const override { return strFormat("tensor#{:012x}", hash_); }

 private:
  Type type_;
  size_t hash_;
};

Attrs significantAttrs(const Call& call) {
  std::vector<Attr> attrs;
  for (const Attr& attr : call.attrs) {
    if (!isDefaultAttr(call, attr)) attrs.push_back(attr);
  }
  std::sort(attrs.begin(), attrs.end(), [](const Attr& a, const Attr& b) { return a.name < b.name; });
  return Attrs(std::move(attrs));
}

/// The module's text with one spelling for each call, and a plain name of its own for each variable.
std::string plainText(Module module) {
  std::unordered_map<std::string, int> takenNames;
  const auto rename = [&](const Var& var) {
    std::string stem = var.name;
    std::replace_if(stem.begin(), stem.end(), [](char c) { return !isNameCharacter(c); }, '_');
    if (stem.empty() || !std::isalpha(static_cast<unsigned char>(stem[0]))) stem.insert(0, "v");
    std::string name = stem;
    while (!takenNames.try_emplace(name).second) name = strFormat("{}_{}", stem, ++takenNames[stem]);
    return makeVar(name, var.annotation == var.type() ? Type() : var.annotation, {}, var.attrs);
  };
  const auto step = [&](const Expr& before, const Expr& rebuilt) {
    Expr plain = rebuilt;
    if (const Var* var = rebuilt->tryAs<Var>()) plain = rename(*var);
    if (const Tensor* value = constantValue(rebuilt);
        value && (value->rank() > 0 || value->dtype().bits < 16))
      plain = makeConstant(std::make_shared<Digest>(*value));
    if (const Call* call = rebuilt->tryAs<Call>())
      plain = makeCall(*call->op, {call->args().begin(), call->args().end()}, significantAttrs(*call));
    if (plain != before) plain->setType(before->type());
    return plain;
  };
  for (const GlobalDef& global : std::vector(module.globals()))
    module.define(global.name, rewrite(global.function, step));
  return printModule(module, {.origins = false, .metadata = false});
}

/// A line as its local names and the text around them.
struct Line {
  std::vector<std::string> pieces{""};
  std::vector<std::string> names;
  /// Whether each name is mentioned here for the first time.
  std::vector<bool> isNew;

  std::string spell(FunctionRef<std::string(size_t)> nameAt) const {
    std::string text = pieces[0];
    for (size_t i = 0; i < names.size(); ++i) text += nameAt(i) + pieces[i + 1];
    return text;
  }
};

std::vector<Line> splitLines(std::string_view text) {
  std::vector<Line> lines(1);
  std::set<std::string> seen;
  bool isQuoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    Line& line = lines.back();
    line.pieces.back() += text[at];
    if (isQuoted && text[at] == '\\') {
      line.pieces.back() += text[++at];
    } else if (text[at] == '"') {
      isQuoted = !isQuoted;
    } else if (text[at] == '\n') {
      lines.emplace_back();
    } else if (text[at] == '%' && !isQuoted) {
      const size_t end = std::find_if_not(text.begin() + at + 1, text.end(), isNameCharacter) - text.begin();
      line.isNew.push_back(seen.insert(line.names.emplace_back(text.substr(at + 1, end - at - 1))).second);
      line.pieces.emplace_back();
      at = end - 1;
    }
  }
  return lines;
}

/// Pairs each line that brings in a name with one of the old text, and takes that line's names.
class Renamer {
 public:
  explicit Renamer(std::vector<Line> old) : old_(std::move(old)) {
    for (size_t i = 0; i < old_.size(); ++i) {
      taken_.insert(old_[i].names.begin(), old_[i].names.end());
      for (const std::string& key : keysOf(old_[i], false)) unpaired_[key].insert(i);
    }
  }

  std::string rename(const std::vector<Line>& lines) {
    for (const Line& line : lines) countToCome(line, 1);
    std::string text;
    for (const Line& line : lines) {
      adoptNames(line, partnerOf(line));
      countToCome(line, -1);
      text += line.spell([&](size_t i) { return names_[line.names[i]]; });
    }
    return text;
  }

 private:
  /// The likenesses that leave out every name: the whole line, and its operator alone.
  static std::vector<std::string> formsOf(const Line& line) {
    const std::string form = line.spell([](size_t) { return "?"; });
    return {form, form.substr(0, form.find('('))};
  }

  void countToCome(const Line& line, int change) {
    for (const std::string& form : formsOf(line)) toCome_[form] += change;
  }

  /// From the strictest likeness to the loosest: all but the new names; the operator and its operands; the
  /// forms.
  std::vector<std::string> keysOf(const Line& line, bool isRenamed) {
    const auto operand = [&](size_t i) {
      return line.isNew[i] ? "" : isRenamed ? names_[line.names[i]] : line.names[i];
    };
    const std::string exact = line.spell(operand);
    std::string call = "(" + exact.substr(0, exact.find('('));
    for (size_t i = 0; i < line.names.size(); ++i) call += line.isNew[i] ? "" : " " + operand(i);
    std::vector<std::string> keys = formsOf(line);
    keys.insert(keys.begin(), {"=" + exact, call});
    return keys;
  }

  const Line* partnerOf(const Line& line) {
    for (const std::string& key : keysOf(line, true)) {
      const std::set<size_t>& candidates = unpaired_[key];
      // If the new text has more lines of this form left, this one is likely an addition.
      if (candidates.empty() || toCome_[key] > static_cast<int64_t>(candidates.size())) continue;
      const auto next = candidates.lower_bound(cursor_);
      cursor_ = next == candidates.end() ? *candidates.begin() : *next;
      for (const std::string& oldKey : keysOf(old_[cursor_], false)) unpaired_[oldKey].erase(cursor_);
      return &old_[cursor_];
    }
    return nullptr;
  }

  void adoptNames(const Line& line, const Line* partner) {
    size_t theirs = 0;
    for (size_t i = 0; i < line.names.size(); ++i) {
      if (!line.isNew[i]) continue;
      while (partner && theirs < partner->names.size() && !partner->isNew[theirs]) ++theirs;
      std::string name = line.names[i];
      if (partner && theirs < partner->names.size()) {
        name = partner->names[theirs++];
      } else {
        while (!taken_.insert(name).second) name += '\'';
      }
      names_[line.names[i]] = name;
    }
  }

  std::vector<Line> old_;
  std::unordered_map<std::string, std::set<size_t>> unpaired_;
  std::unordered_map<std::string, std::string> names_;
  std::unordered_map<std::string, int64_t> toCome_;
  std::set<std::string> taken_;
  size_t cursor_ = 0;
};

/// `after` with its definitions in the order of `before`, whose spelling it takes for those that are equal.
Module alignedWith(const Module& before, const Module& after) {
  Module aligned;
  aligned.attrs = after.attrs;
  aligned.library = after.library;
  for (const Module* module : {&before, &after}) {
    for (const DataTypeDef& type : module->dataTypes()) {
      if (const DataTypeDef* kept = after.findDataType(type.name)) aligned.define(*kept);
    }
    for (const GlobalDef& global : module->globals()) {
      const BaseFunction* kept = after.find(global.name);
      if (kept && !aligned.find(global.name))
        aligned.define(global.name, alphaEqual(global.function, kept) ? global.function : kept);
    }
  }
  return aligned;
}

}  // namespace

std::string diffModules(const Module& before, const Module& after, std::string_view nameBefore,
                        std::string_view nameAfter) {
  if (alphaEqual(before, after)) return {};
  const std::string old = plainText(before);
  const std::string renamed =
      Renamer(splitLines(old)).rename(splitLines(plainText(alignedWith(before, after))));
  return unifiedDiff(old, renamed, nameBefore, nameAfter);
}

}  // namespace baton
