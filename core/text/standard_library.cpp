#include "core/text/standard_library.h"

#include <algorithm>
#include <unordered_set>

#include "core/ops/dialect_operators.h"
#include "core/text/reader.h"
#include "core/types/infer.h"

namespace baton {
namespace {

// Each `type` stays on one line, for `libraryNames`. Functions on lists recurse only in tail position, so
// that a list of any length takes constant stack.
constexpr std::string_view kText = R"relay(#[version = "0.0.5"]

// A sequence of values.
type List[A] { Cons(A, List[A]), Nil }

// A value, or none.
type Option[A] { Some(A), None }

// A value with any number of subtrees.
type Tree[A] { Rose(A, List[Tree[A]]) }

// A natural number, counted from zero.
type nat { zero, succ(nat) }

// A gradient, or a way to make one that is all ones or all zeros.
type GradCell[T] { Raw(T), One(fn() -> T), Zero(fn() -> T) }

// Gives its argument.
def @id[A](%value: A) -> A { %value }

// The function that applies `inner`, then `outer`.
def @compose[A, B, C](%outer: fn(B) -> C, %inner: fn(A) -> B) -> fn(A) -> C {
  fn (%value: A) -> C { %outer(%inner(%value)) }
}

// The function with its two arguments exchanged.
def @flip[A, B, C](%function: fn(A, B) -> C) -> fn(B, A) -> C {
  fn (%second: B, %first: A) -> C { %function(%first, %second) }
}

// The function that applies `step` a number of times.
def @iterate[A](%step: fn(A) -> A, %times: int32) -> fn(A) -> A {
  let %repeat = fn (%value: A, %left: int32) -> A {
    if (%left > 0) { %repeat(%step(%value), %left - 1) } else { %value }
  };
  fn (%start: A) -> A { %repeat(%start, %times) }
}

// The first item. An empty list is an error at run time.
def @hd[A](%items: List[A]) -> A { match? (%items) { Cons(%first, _) => %first } }

// All but the first item. An empty list is an error at run time.
def @tl[A](%items: List[A]) -> List[A] { match? (%items) { Cons(_, %rest) => %rest } }

// Combines `total` with each item, from the first to the last.
def @foldl[A, B](%combine: fn(A, B) -> A, %total: A, %items: List[B]) -> A {
  match (%items) {
    Cons(%first, %rest) => @foldl(%combine, %combine(%total, %first), %rest),
    Nil => %total,
  }
}

// The items in the opposite order.
def @rev[A](%items: List[A]) -> List[A] {
  @foldl(fn (%done: List[A], %item: A) -> List[A] { Cons(%item, %done) }, Nil, %items)
}

// Combines each item with `total`, from the last to the first.
def @foldr[A, B](%combine: fn(A, B) -> B, %total: B, %items: List[A]) -> B {
  @foldl(@flip(%combine), %total, @rev(%items))
}

// Combines the items from the last to the first. An empty list is an error at run time.
def @foldr1[A](%combine: fn(A, A) -> A, %items: List[A]) -> A {
  match? (@rev(%items)) { Cons(%last, %earlier) => @foldl(@flip(%combine), %last, %earlier) }
}

// The item at a position, counted from 0. A position outside the list is an error at run time.
def @nth[A](%items: List[A], %position: int32) -> A {
  match? (%items) {
    Cons(%first, %rest) => { if (%position == 0) { %first } else { @nth(%rest, %position - 1) } },
  }
}

// The list with the item at a position replaced. A position outside it is an error at run time.
def @update[A](%items: List[A], %position: int32, %value: A) -> List[A] {
  let %seek = fn (%passed: List[A], %ahead: List[A], %left: int32) -> List[A] {
    match? (%ahead) {
      Cons(%first, %rest) => {
        if (%left == 0) {
          @concat(@rev(%passed), Cons(%value, %rest))
        } else {
          %seek(Cons(%first, %passed), %rest, %left - 1)
        }
      },
    }
  };
  %seek(Nil, %items, %position)
}

// The number of items.
def @length[A](%items: List[A]) -> int32 {
  @foldl(fn (%count: int32, %item: A) -> int32 { %count + 1 }, 0, %items)
}

// The sum of the items.
def @sum(%items: List[int32]) -> int32 {
  @foldl(fn (%total: int32, %item: int32) -> int32 { %total + %item }, 0, %items)
}

// The results of a function for each item, from the first to the last.
def @map[A, B](%function: fn(A) -> B, %items: List[A]) -> List[B] {
  @rev(@foldl(fn (%done: List[B], %item: A) -> List[B] { Cons(%function(%item), %done) }, Nil, %items))
}

// The items for which `keep` is true.
def @filter[A](%keep: fn(A) -> bool, %items: List[A]) -> List[A] {
  let %consider = fn (%kept: List[A], %item: A) -> List[A] {
    if (%keep(%item)) { Cons(%item, %kept) } else { %kept }
  };
  @rev(@foldl(%consider, Nil, %items))
}

// The items of one list, then those of the other.
def @concat[A](%front: List[A], %back: List[A]) -> List[A] {
  @foldr(fn (%item: A, %done: List[A]) -> List[A] { Cons(%item, %done) }, %back, %front)
}

// Pairs of items at the same positions, as far as the shorter list goes.
def @zip[A, B](%lefts: List[A], %rights: List[B]) -> List[(A, B)] {
  let %pair = fn (%done: List[(A, B)], %xs: List[A], %ys: List[B]) -> List[(A, B)] {
    match ((%xs, %ys)) {
      (Cons(%x, %more_xs), Cons(%y, %more_ys)) => %pair(Cons((%x, %y), %done), %more_xs, %more_ys),
      _ => @rev(%done),
    }
  };
  %pair(Nil, %lefts, %rights)
}

// Maps from the first item to the last, passing a state along. As in TVM, the results come last first.
def @map_accuml[A, B, C](%step: fn(A, B) -> (A, C), %state: A, %items: List[B]) -> (A, List[C]) {
  let %advance = fn (%so_far: (A, List[C]), %item: B) -> (A, List[C]) {
    match (%step(%so_far.0, %item)) { (%next, %result) => (%next, Cons(%result, %so_far.1)) }
  };
  @foldl(%advance, (%state, Nil), %items)
}

// Maps from the last item to the first, passing a state along. The results keep the items' order.
def @map_accumr[A, B, C](%step: fn(A, B) -> (A, C), %state: A, %items: List[B]) -> (A, List[C]) {
  @map_accuml(%step, %state, @rev(%items))
}

// The items that `step` makes from a seed until it gives `None`, last first.
def @unfoldl[A, B](%step: fn(A) -> Option[(A, B)], %seed: A) -> List[B] {
  let %grow = fn (%done: List[B], %state: A) -> List[B] {
    match (%step(%state)) { Some((%next, %item)) => %grow(Cons(%item, %done), %next), None => %done }
  };
  %grow(Nil, %seed)
}

// The items that `step` makes from a seed until it gives `None`, in order.
def @unfoldr[A, B](%step: fn(A) -> Option[(A, B)], %seed: A) -> List[B] { @rev(@unfoldl(%step, %seed)) }

// A tree of the same form, with the results of a function for each value.
def @tmap[A, B](%function: fn(A) -> B, %tree: Tree[A]) -> Tree[B] {
  let %below = fn (%branch: Tree[A]) -> Tree[B] { @tmap(%function, %branch) };
  match (%tree) { Rose(%value, %branches) => Rose(%function(%value), @map(%below, %branches)) }
}

// The number of values in a tree.
def @size[A](%tree: Tree[A]) -> int32 {
  let %count = fn (%total: int32, %branch: Tree[A]) -> int32 { %total + @size(%branch) };
  match (%tree) { Rose(_, %branches) => @foldl(%count, 1, %branches) }
}

// The sum of two natural numbers.
def @nat_add(%left: nat, %right: nat) -> nat {
  match (%left) { succ(%less) => @nat_add(%less, succ(%right)), zero => %right }
}

// Twice a natural number.
def @nat_double(%number: nat) -> nat { @nat_add(%number, %number) }

// `@iterate` with a natural number.
def @nat_iterate[A](%step: fn(A) -> A, %times: nat) -> fn(A) -> A {
  let %repeat = fn (%value: A, %left: nat) -> A {
    match (%left) { succ(%less) => %repeat(%step(%value), %less), zero => %value }
  };
  fn (%start: A) -> A { %repeat(%start, %times) }
}

// `@nth` with a natural number.
def @nat_nth[A](%items: List[A], %position: nat) -> A {
  match (%position) { succ(%less) => @nat_nth(@tl(%items), %less), zero => @hd(%items) }
}

// `@update` with a natural number.
def @nat_update[A](%items: List[A], %position: nat, %value: A) -> List[A] {
  let %count = @nat_iterate(fn (%number: int32) -> int32 { %number + 1 }, %position);
  @update(%items, %count(0), %value)
}

// The gradient that a cell stands for.
def @FromGradCell[T](%cell: GradCell[T]) -> T {
  match (%cell) { Raw(%value) => %value, One(%make) => %make(), Zero(%make) => %make() }
}

// The sum of two cells, without any work if one is zero.
def @AddGradCell[T](%add: fn(T, T) -> T, %left: GradCell[T], %right: GradCell[T]) -> GradCell[T] {
  match ((%left, %right)) {
    (Zero(_), _) => %right,
    (_, Zero(_)) => %left,
    _ => Raw(%add(@FromGradCell(%left), @FromGradCell(%right))),
  }
}

// The product of two cells, without any work if one is zero or one.
def @MultiplyGradCell[T](%multiply: fn(T, T) -> T, %left: GradCell[T], %right: GradCell[T]) -> GradCell[T] {
  match ((%left, %right)) {
    (Zero(_), _) => %left,
    (_, Zero(_)) => %right,
    (One(_), _) => %right,
    (_, One(_)) => %left,
    _ => Raw(%multiply(@FromGradCell(%left), @FromGradCell(%right))),
  }
}
)relay";

/// The library's functions with their `@`, and every word of its type definitions, found without parsing.
std::unordered_set<std::string_view> libraryNames() {
  std::unordered_set<std::string_view> names;
  for (size_t at = kText.find("\ndef "); at != std::string_view::npos; at = kText.find("\ndef ", at)) {
    at = kText.find('@', at);
    names.insert(kText.substr(at, kText.find_first_of("[(", at) - at));
  }
  for (size_t at = kText.find("\ntype "); at != std::string_view::npos; at = kText.find("\ntype ", at)) {
    for (++at; kText[at] != '\n';) {
      const size_t end = kText.find_first_of(" [](){},\n", at);
      if (end > at) names.insert(kText.substr(at, end - at));
      at = std::max(end, at + 1);
    }
  }
  return names;
}

}  // namespace

const Module& standardLibrary() {
  static const Module* const kLibrary = [] {
    ReadResult read =
        readModule(std::make_shared<SourceFile>("std.relay", std::string(kText)), {.isLibrary = true});
    BATON_CHECK(read.diagnostics.empty(), "the standard library reads without a fault");
    return new Module(typed(read.module));
  }();
  return *kLibrary;
}

const Module* standardLibraryFor(const SyntaxTree& syntax) {
  static const std::unordered_set<std::string_view> kNames = libraryNames();
  const std::span<const SyntaxRecord> records = syntax.records();
  // Attributes are passed over whole, since `None` in one is not the constructor.
  for (size_t i = 0; i < records.size();
       i += records[i].kind == SyntaxKind::Attribute ? records[i].size : 1) {
    if (records[i].kind != SyntaxKind::Identifier && records[i].kind != SyntaxKind::Global) continue;
    const std::string_view name = syntax.text(records[i].range);
    // The type of an `onnx.` call may be a list.
    if (kNames.contains(name) || name.starts_with("std.") || name.starts_with("@std.") ||
        name.starts_with("@\"") || name.starts_with(kDialectPrefix))
      return &standardLibrary();
  }
  return nullptr;
}

}  // namespace baton
