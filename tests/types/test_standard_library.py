"""The standard library's functions, run."""

import numpy as np

PRELUDE = """
def @digits(%items: List[int32]) -> int32 { @foldl(fn (%n: int32, %d: int32) { %n * 10 + %d }, 0, %items) }
def @down(%n: int32) -> Option[(int32, int32)] { if (%n == 0) { None } else { Some((%n - 1, %n)) } }
def @minus(%a: int32, %b: int32) -> int32 { %a - %b }
def @double(%a: int32) -> int32 { %a * 2 }
def @running(%total: int32, %item: int32) -> (int32, int32) { (%total + %item, %total + %item) }
def @one() -> int32 { 1 }
def @nought() -> int32 { 0 }
def @times(%a: int32, %b: int32) -> int32 { %a * %b }
"""

# %l is the list 1, 2, 3, and %t a tree of 1 with the leaves 2 and 3.
VALUES = {
    "@digits(%l)": 123,
    "@digits(@unfoldr(@down, %n))": 321,
    "@digits(@rev(@tl(%l)))": 32,
    "@hd(%l) + @nth(%l, 2) * 10": 31,
    "@digits(@update(%l, 1, 9))": 193,
    "@length(%l) * 10 + @sum(%l)": 36,
    "@digits(@map(@double, %l))": 246,
    "@digits(@filter(fn (%a: int32) { %a != 2 }, %l))": 13,
    "@digits(@concat(%l, @tl(%l)))": 12323,
    "@foldr(@minus, 10, %l)": -8,
    "@foldr1(@minus, %l)": 2,
    "@digits(@map(fn (%p: (int32, int32)) { %p.0 * %p.1 }, @zip(%l, @tl(%l))))": 26,
    "@digits(@map_accuml(@running, 0, %l).1)": 631,
    "@digits(@map_accumr(@running, 0, %l).1)": 653,
    "@compose(@double, @iterate(@double, %n))(1)": 16,
    "@flip(@minus)(1, @id(%n))": 2,
    "@size(%t)": 3,
    "match (@tmap(@double, %t)) { Rose(%top, _) => %top }": 2,
    "@nat_iterate(@double, @nat_add(@nat_double(succ(zero)), succ(zero)))(1)": 8,
    "@nat_nth(@nat_update(%l, succ(zero), 7), succ(zero))": 7,
    "@FromGradCell(@AddGradCell(@minus, Zero(@nought), Raw(%n)))": 3,
    "@FromGradCell(@MultiplyGradCell(@times, Raw(%n), @MultiplyGradCell(@times, One(@one), Raw(2))))": 6,
}


def test_functions(baton):
    results = ", ".join(f"({expression})" for expression in VALUES)
    program = f"""{PRELUDE}
    def @main(%n: int32) {{
      let %l = @unfoldl(@down, %n);
      let %t = Rose(1, Cons(Rose(2, Nil), Cons(Rose(3, Nil), Nil)));
      ({results})
    }}"""
    got = baton.run(program, {"n": np.int32(3)})
    assert dict(zip(VALUES, map(int, got), strict=True)) == VALUES
