#include "core/analysis/statements.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/analysis/equality.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/support/characters.h"
#include "core/text/printer.h"

namespace baton {
namespace {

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

/// The function with one spelling for each call, and a plain name of its own for each variable.
Expr plainFunction(const Expr& function) {
  std::unordered_map<std::string, int> takenNames;
  const auto rename = [&](const Var& var) {
    const std::string stem = asIdentifier(var.name);
    std::string name = stem;
    while (!takenNames.try_emplace(name).second) name = strFormat("{}_{}", stem, ++takenNames[stem]);
    return makeVar(name, var.annotation == var.type() ? Type() : var.annotation, var.range(), var.attrs);
  };
  const auto step = [&](const Expr& before, const Expr& rebuilt) {
    Expr plain = rebuilt;
    if (const Var* var = rebuilt->tryAs<Var>()) plain = rename(*var);
    if (const Tensor* value = constantValue(rebuilt);
        value && (value->rank() > 0 || value->dtype().bits < 16))
      plain = makeConstant(std::make_shared<Digest>(*value), before->range());
    if (const Call* call = rebuilt->tryAs<Call>())
      plain = makeCall(*call->op, {call->args().begin(), call->args().end()}, significantAttrs(*call),
                       call->range());
    if (plain != before) plain->setType(before->type());
    return plain;
  };
  return rewrite(function, step);
}

/// A statement as its local names and the text around them.
struct Line {
  std::vector<std::string> pieces{""};
  /// Each begins with the name of its function.
  std::vector<std::string> names;
  /// Whether each name is mentioned here for the first time.
  std::vector<bool> isNew;
  bool isParameter = false;

  std::string spell(FunctionRef<std::string(size_t)> nameAt) const {
    std::string text = pieces[0];
    for (size_t i = 0; i < names.size(); ++i) text += nameAt(i) + pieces[i + 1];
    return text;
  }
};

Line splitNames(std::string_view text, std::string_view function, std::set<std::string>& seen) {
  Line line;
  bool isQuoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    line.pieces.back() += text[at];
    if (isQuoted && text[at] == '\\' && at + 1 < text.size()) {
      line.pieces.back() += text[++at];
    } else if (text[at] == '"') {
      isQuoted = !isQuoted;
    } else if (text[at] == '%' && !isQuoted) {
      const size_t end = std::find_if_not(text.begin() + at + 1, text.end(), isWordCharacter) - text.begin();
      line.isNew.push_back(
          seen.insert(line.names.emplace_back(function).append(text.substr(at, end - at))).second);
      line.pieces.emplace_back();
      at = end - 1;
    }
  }
  return line;
}

std::vector<Line> linesOf(const Listing& listing) {
  std::vector<Line> lines;
  std::set<std::string> seen;
  std::string_view function;
  bool inSignature = false;
  for (const auto& [printed, source] : listing.statements) {
    const std::string_view text =
        std::string_view(listing.text).substr(printed.begin, printed.end - printed.begin);
    const bool startsDefinition = listing.text[printed.begin - 1] == '\n';
    if (startsDefinition) function = text.substr(0, text.find('('));
    inSignature = startsDefinition || (inSignature && text.starts_with('%'));
    lines.push_back(splitNames(text, function, seen));
    lines.back().isParameter = inSignature && !startsDefinition;
  }
  return lines;
}

/// Pairs each line that brings in a name with one of the old text, and takes that line's names.
class Renamer {
 public:
  explicit Renamer(std::vector<Line> old) : old_(std::move(old)) {
    for (size_t i = 0; i < old_.size(); ++i) {
      taken_.insert(old_[i].names.begin(), old_[i].names.end());
      for (const std::string& key : oldKeysOf(i)) unpaired_[key].insert(i);
      if (old_[i].isParameter) parameters_[old_[i].names.front()] = i;
    }
  }

  std::vector<std::string> rename(const std::vector<Line>& lines) {
    // Parameters that keep their names are paired first, since one that is added or removed shifts the rest.
    std::vector<const Line*> namesakes;
    for (const Line& line : lines) {
      const auto found = line.isParameter ? parameters_.find(line.names.front()) : parameters_.end();
      namesakes.push_back(found != parameters_.end() ? &take(found->second) : nullptr);
      if (!namesakes.back()) countToCome(line, 1);
    }
    std::vector<std::string> renamed;
    for (const Line& line : lines) {
      const Line* namesake = namesakes[renamed.size()];
      adoptNames(line, namesake ? namesake : partnerOf(line));
      if (!namesake) countToCome(line, -1);
      renamed.push_back(line.spell([&](size_t i) { return names_[line.names[i]]; }));
    }
    return renamed;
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
  /// forms; the operands alone.
  static std::vector<std::string> keysOf(const Line& line, FunctionRef<std::string(size_t)> nameAt) {
    const auto operand = [&](size_t i) { return line.isNew[i] ? "" : nameAt(i); };
    const std::string exact = line.spell(operand);
    std::string operands = "<";
    for (size_t i = 0; i < line.names.size(); ++i) operands += line.isNew[i] ? "" : " " + operand(i);
    std::vector<std::string> keys = formsOf(line);
    keys.insert(keys.begin(), {"=" + exact, "(" + exact.substr(0, exact.find('(')) + operands});
    keys.push_back(operands);
    return keys;
  }

  std::vector<std::string> oldKeysOf(size_t position) const {
    return keysOf(old_[position], [&](size_t i) { return old_[position].names[i]; });
  }

  const Line& take(size_t position) {
    for (const std::string& key : oldKeysOf(position)) unpaired_[key].erase(position);
    return old_[position];
  }

  const Line* partnerOf(const Line& line) {
    for (const std::string& key : keysOf(line, [&](size_t i) { return names_[line.names[i]]; })) {
      const std::set<size_t>& candidates = unpaired_[key];
      // If the new text has more lines of this form left, this one is likely an addition.
      if (candidates.empty() || toCome_[key] > static_cast<int64_t>(candidates.size())) continue;
      const auto next = candidates.lower_bound(cursor_);
      const size_t position = next == candidates.end() ? *candidates.begin() : *next;
      // Another operator on the same operands replaces this one only if the new text has fewer of its kind.
      const std::string kind = formsOf(old_[position]).back();
      if (key.starts_with('<') && toCome_[kind] >= std::ssize(unpaired_[kind])) continue;
      cursor_ = position;
      return &take(cursor_);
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
  std::unordered_map<std::string, size_t> parameters_;
  std::unordered_map<std::string, std::set<size_t>> unpaired_;
  std::unordered_map<std::string, std::string> names_;
  std::unordered_map<std::string, int64_t> toCome_;
  std::set<std::string> taken_;
  size_t cursor_ = 0;
};

}  // namespace

Listing::Listing(Module module) {
  for (const GlobalDef& global : std::vector(module.globals()))
    module.define(global.name, plainFunction(global.function));
  std::vector<PrintedPlace> places;
  text = printModule(module, {.origins = false, .metadata = false, .places = &places});
  for (size_t i = 0; i < places.size(); ++i) {
    const size_t next = i + 1 < places.size() ? places[i + 1].offset : text.size();
    std::string_view rest = std::string_view(text).substr(places[i].offset, next - places[i].offset);
    // A kernel has no places within it, so each of its lines stands for a statement.
    const bool isKernel = rest.starts_with("prim def");
    do {
      const std::string_view part = rest.substr(0, isKernel ? rest.find('\n') : rest.size());
      // The comma after a parameter says only that another follows.
      const auto begin = static_cast<uint32_t>(part.data() - text.data());
      const auto length = static_cast<uint32_t>(part.find_last_not_of(", \n") + 1);
      if (length > 0) statements.push_back({{begin, begin + length}, places[i].source});
      rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    } while (!rest.empty());
  }
}

std::vector<LineChange> changedStatements(const Listing& before, const Listing& after) {
  std::vector<Line> oldLines = linesOf(before);
  std::vector<std::string> old;
  for (const Line& line : oldLines) old.push_back(line.spell([&](size_t i) { return line.names[i]; }));
  const std::vector<std::string> renamed = Renamer(std::move(oldLines)).rename(linesOf(after));
  return changedLines({old.begin(), old.end()}, {renamed.begin(), renamed.end()});
}

}  // namespace baton
