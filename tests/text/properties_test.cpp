// What must hold for any text, tried on seeded mutations of the programs in `programs/`.
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <random>
#include <set>

#include "core/support/edits.h"
#include "core/syntax/parse.h"
#include "core/text/printer.h"
#include "core/text/reader.h"
#include "formatter/formatter.h"
#include "project/files.h"

namespace baton {
namespace {

using Random = std::mt19937;

/// The variable BATON_ROUNDS makes the search longer.
int rounds(int usual) {
  return usual * (std::getenv("BATON_ROUNDS") ? std::atoi(std::getenv("BATON_ROUNDS")) : 1);
}

const std::vector<std::string>& programs() {
  static const std::vector<std::string> kPrograms = [] {
    std::vector<std::string> texts;
    for (const char* name : {"language", "dump", "kernels", "old"})
      texts.push_back(readFile(strFormat("tests/text/programs/{}.relay", name)));
    return texts;
  }();
  return kPrograms;
}

template <class Items>
const auto& pick(Random& random, const Items& items) {
  return items[random() % std::size(items)];
}

ReadResult read(const std::string& text) {
  return readModule(std::make_shared<SourceFile>("test.relay", text), {.indexNames = true});
}

std::string chain(int length, std::string_view name = "main") {
  std::string text = strFormat("def @{}(%x: Tensor[(4), float32]) {{\n  %0 = exp(%x);\n", name);
  for (int i = 1; i < length; ++i) {
    text += i % 50 == 7 ? strFormat("  %{} = if (True) {{\n    let %y = %x;\n    %y\n  }} else {{ %{} }};\n",
                                    i, i - 1)
                        : strFormat("  %{} = cast(%{}, dtype=\"float32\") /* ty=float32 */;\n", i, i - 1);
  }
  return text + strFormat("  %{}\n}}\n", length - 1);
}

/// What a person at a keyboard might do, at a place between two characters.
TextEdit randomEdit(Random& random, std::string_view text) {
  static const char* const kPieces[] = {
      "",        "",       "",          "",           "(",          ")",       "{",
      "}",       "[",      "]",         ",",          ";",          ";;",      ":",
      "=",       "=>",     "->",        ".",          "?",          "*",       "-",
      "!",       "&&",     "<",         "^",          ":=",         "\"",      "'",
      "%",       "@",      "#",         "#[",         "$",          "/*",      "*/",
      "//",      "\n",     " ",         "%x",         "%1",         "@f",      "1",
      "2.5f",    "x",      "é",         "let ",       "let %y = ",  "\n%9 = ", "\n  %9 = add(%x, ",
      "if ",     " else ", "fn ",       "match ",     "def ",       "def @g",  "type T ",
      "extern ", "prim ",  "free_var ", "for ",       " in ",       "return ", "attributes ",
      "primfn(", "meta[",  "ref",       "axis=",      "inff",       "v0.0.4",  "\n%9 = exp(%x);\n",
      "%\"",     "while ", "match?",    "meta[a][0]", "custom[a]8", "-1",      ".1.2",
      "==",      "<=",     "METADATA:", "#[metadata]"};
  const auto align = [&](size_t at) {
    while (at < text.size() && (text[at] & 0xC0) == 0x80) ++at;
    return static_cast<uint32_t>(std::min(at, text.size()));
  };
  const uint32_t begin = align(random() % (text.size() + 1));
  const std::string piece = pick(random, kPieces);
  return {{begin, align(begin + (piece.empty() ? 1 + random() % 12 : random() % 4 == 0))}, piece};
}

void mutate(Random& random, std::string& text) { text = applyEdits(text, {randomEdit(random, text)}); }

TEST(Text, ProgramsReadAndPrintBack) {
  for (const std::string& text : programs()) {
    const ReadResult first = read(text);
    ASSERT_TRUE(first.diagnostics.empty()) << first.diagnostics[0].message;
    const std::string printed = printModule(first.module);
    const ReadResult second = read(printed);
    ASSERT_TRUE(second.diagnostics.empty()) << second.diagnostics[0].message << "\n" << printed;
    EXPECT_EQ(printModule(second.module), printed);
  }
}

TEST(Text, BrokenTextStillGivesATreeAndAModule) {
  Random random(1);
  for (int round = 0; round < rounds(600); ++round) {
    std::string text = pick(random, programs());
    for (int edits = 1 + random() % (round % 2 ? 3 : 60); edits > 0; --edits) mutate(random, text);
    const ReadResult result = read(text);
    ASSERT_FALSE(result.syntax->root().broken())
        << result.diagnostics[0].range.begin << text.substr(result.diagnostics[0].range.begin, 30) << "\n"
        << text;
    ASSERT_TRUE(!result.syntax->hasErrors() || hasErrors(result.diagnostics)) << text;
    for (const Diagnostic& found : result.diagnostics)
      ASSERT_TRUE(found.range.known() && found.range.end <= text.size()) << text;
    if (hasErrors(result.diagnostics)) continue;
    const std::string printed = printModule(result.module);
    ASSERT_EQ(printModule(read(printed).module), printed) << text;
  }
}

TEST(Text, AnEditEqualsAFreshParse) {
  Random random(2);
  for (int round = 0; round < rounds(12); ++round) {
    SyntaxTree tree(round % 3 == 0 ? chain(400) + chain(20, "other")
                                   : programs()[0] + programs()[1] + programs()[2]);
    for (int step = 0; step < 30; ++step) {
      const std::string before(tree.text());
      const TextEdit edit = randomEdit(random, before);
      tree.edit(edit.range, edit.text);
      ASSERT_TRUE(tree.parsed() == SyntaxTree(std::string(tree.text())).parsed())
          << edit.range.begin << "-" << edit.range.end << " " << edit.text << "\n"
          << before;
      if (random() % 4 == 0) continue;
      const auto length = static_cast<uint32_t>(edit.text.size());
      tree.edit({edit.range.begin, edit.range.begin + length},
                before.substr(edit.range.begin, edit.range.end - edit.range.begin));
      ASSERT_TRUE(tree.parsed() == SyntaxTree(before).parsed())
          << "undo " << edit.range.begin << "-" << edit.range.end << " " << edit.text << "\n"
          << before;
    }
  }
}

TEST(Text, AnEditChangesHowDistantTextReads) {
  const std::string text =
      "def @f(%a(1): int8, %b: int8) {\n  %0 = abs(%b);\n  %1 = abs(%0);\n  (%a(1), %b(2))\n}";
  const std::string annotated = "def @f() {\n  %0 = abs(1) // a;\n  %1 = abs(%0) // b;\n  (%0, %1)\n}";
  for (const std::string& original : {text, annotated}) {
    for (uint32_t at = 0; at < original.size(); ++at) {
      SyntaxTree tree(original);
      tree.edit({at, at + 1}, "");
      ASSERT_TRUE(tree.parsed() == SyntaxTree(std::string(tree.text())).parsed()) << tree.text();
      tree.edit({at, at}, original.substr(at, 1));
      ASSERT_TRUE(tree.parsed() == SyntaxTree(original).parsed()) << at;
    }
  }
}

TEST(Text, UsualEditsAreSpliced) {
  const std::string text = chain(1000);
  for (const auto& [place, typed] : {std::pair{"%500 = ", "%a = "},
                                     {"%500 = ", "%9999 = add(%x, \n"},
                                     {"float32])", "u"},
                                     {"%999\n}", "exp("}}) {
    const auto at = static_cast<uint32_t>(text.find(place));
    const std::string edited = std::string(text).insert(at, typed);
    ParsedText parsed = parseWithGrammar(text);
    EXPECT_TRUE(reparseEdit(edited, parsed, {at, at}, std::strlen(typed))) << typed;
    EXPECT_TRUE(parsed == parseWithGrammar(edited)) << typed;
  }
}

TEST(Text, ParsingInRunsEqualsParsingWhole) {
  Random random(3);
  std::string functions;
  for (int i = 0; i < 300; ++i) functions += chain(4, strFormat("f{}", i));
  for (int round = 0; round < rounds(6); ++round) {
    std::string text = round % 2 ? functions + chain(900) : chain(1500);
    if (round > 1) mutate(random, text);
    ASSERT_TRUE(parseInRuns(text) == parseWithGrammar(text)) << round;
  }
}

TEST(Text, UnbalancedBracketsBeforeRunsChangeNothing) {
  std::string bindings;
  for (int i = 0; i < 4000; ++i) bindings += strFormat("  let %v{} = exp(%x);\n", i);
  for (const char* start :
       {"}", "{", "(", "let %a = let %b = 1;", "exp(%x, a={);", "match (%x) { _ =>", "exp(\n", "(%x;"}) {
    for (const char* end : {"%x\n}\n", "%x)\n}\n"}) {
      const std::string text = strFormat("def @main(%x) {{\n  {}\n{}  {}", start, bindings, end);
      EXPECT_TRUE(parseInRuns(text) == parseWithGrammar(text)) << start << " " << end;
    }
  }
}

/// Puts blanks and comments before and after some tokens.
std::string scatter(Random& random, const std::string& text) {
  static const char* const kFillers[] = {" ",
                                         "  ",
                                         "\n",
                                         "\n\n\n",
                                         "\t",
                                         " /* a */",
                                         "/* b */ ",
                                         " // c \n",
                                         "\n// d\n",
                                         "\n\n/* e\n f */\n",
                                         "\n/* g */",
                                         " /* ty=int8 */",
                                         "\n// fmt: off\n",
                                         " // fmt: on\n"};
  const SyntaxTree tree(text);
  std::set<uint32_t> places;
  for (const SyntaxRecord& record : tree.records()) {
    for (const uint32_t place :
         {record.range.begin, record.range.end, record.range.end + 1, record.range.end - 1}) {
      const bool isEdge = place == record.range.begin || place == record.range.end || record.size > 1;
      if (isEdge && place <= text.size() && (text[place] & 0xC0) != 0x80 && random() % 120 == 0)
        places.insert(place);
    }
  }
  std::string result = text;
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    for (int count = 1 + (random() % 4 == 0); count > 0; --count)
      result.insert(*place, pick(random, kFillers));
  }
  return result;
}

std::vector<std::string> commentsIn(const std::string& text) {
  const SyntaxTree tree(text);
  std::vector<std::string> comments;
  for (const SourceRange range : tree.comments())
    comments.emplace_back(tree.text(range).substr(0, tree.text(range).find_last_not_of(" \t") + 1));
  return comments;
}

TEST(Text, FormattingSettlesAndKeepsMeaningAndComments) {
  Random random(4);
  int tried = 0;
  for (int round = 0; round < rounds(400); ++round) {
    std::string text = scatter(random, pick(random, programs()));
    if (round % 3 == 0) mutate(random, text);
    if (SyntaxTree(text).hasErrors()) continue;
    ++tried;
    const FormatOptions options{.lineWidth = static_cast<int>(20 + random() % 100)};
    const std::string formatted = formatText(text, options);
    ASSERT_FALSE(SyntaxTree(formatted).hasErrors()) << text << "\n=====\n" << formatted;
    ASSERT_EQ(formatText(formatted, options), formatted) << text;
    ASSERT_EQ(commentsIn(formatted), commentsIn(text)) << text;
    ASSERT_EQ(printModule(read(formatted).module), printModule(read(text).module)) << text << "\n=====\n"
                                                                                   << formatted;

    const SyntaxTree tree(text);
    const auto begin = static_cast<uint32_t>(random() % text.size());
    const std::string partly = applyEdits(text, *formatRange(tree, {begin, begin + 80}, options));
    ASSERT_EQ(applyEdits(text, *formatRange(tree, tree.root().range(), options)), formatted) << text;
    ASSERT_EQ(printModule(read(partly).module), printModule(read(text).module)) << text << "\n=====\n"
                                                                                << partly;
  }
  EXPECT_GT(tried, 150);
}

}  // namespace
}  // namespace baton
