"""Rewriting by pattern, in TVM's order: each rule in turn takes its matches from the result back."""

import contextlib
import functools
from collections.abc import Sequence

from baton import _core
from baton._core import Constant, Expr, Function, IRModule, Let, Pass, PassInfo, post_order, structural_equal
from baton._patterns import DFPattern, matchers, parts_by_address
from baton.errors import Error, ProgramError

NodeMap = dict[DFPattern, list[Expr]]

# Rules that go on for longer are taken to undo each other.
_MAX_ROUNDS = 100


class DFPatternCallback:
    """A rule. A subclass sets `pattern` and overrides `callback`.

    With `require_type`, the whole expression is typed before each sweep; `checked_type` works on demand even
    without it. With `rewrite_once`, the first sweep that changes anything is the rule's last.
    """

    pattern: DFPattern
    require_type = False
    rewrite_once = False

    def __init__(self, require_type: bool = False, rewrite_once: bool = False) -> None:
        self.require_type, self.rewrite_once = require_type, rewrite_once

    def callback(self, pre: Expr, post: Expr, node_map: NodeMap) -> Expr | None:
        """The replacement for `post`, which is `pre` with its operands rewritten; `post` or None declines."""
        raise NotImplementedError

    def rewrite(self, expr: Expr) -> Expr:
        """Applies this rule alone."""
        return rewrite(self, expr)


def _matches(pattern: DFPattern, nodes: list[Expr]) -> dict[Expr, NodeMap]:
    """By their roots. None overlaps another, lies in a partition, or has an inner node that others use."""
    [matcher], parts = matchers(pattern), parts_by_address(pattern)
    readers = _core.Readers(nodes[-1])
    taken: set[Expr] = set()
    found: dict[Expr, NodeMap] = {}
    for node in reversed(nodes):
        if node in taken:
            continue
        if isinstance(node, Function) and "PartitionedFromPattern" in node.attrs:
            taken.update(post_order(node))
        elif match := matcher.match(node):
            bindings, interior = match
            inner = [
                part for part in interior if part is not node and not isinstance(part, Function | Constant)
            ]
            if taken.isdisjoint(inner) and not readers.is_used_elsewhere([node, *inner]):
                taken.update(interior)
                node_map = found[node] = {}
                for address, matched in bindings:
                    if address in parts:
                        node_map.setdefault(parts[address], []).append(matched)
    return found


def _prepared(rule: DFPatternCallback, expr: Expr, mod: IRModule | None) -> Expr:
    """Typed where that is asked for or possible, and without the `let`s that hide a match."""
    if rule.require_type:
        expr = _core.typed(expr, mod)
    if mod is None and not any(isinstance(node, Let) for node in post_order(expr)):
        return expr
    # Between two rules, the expression may well be ill-typed.
    with contextlib.suppress(ProgramError):
        expr = matchers(rule.pattern)[0].open_lets(expr, mod)
    return expr


def _sweep(rule: DFPatternCallback, expr: Expr, mod: IRModule | None) -> Expr:
    """Gives `expr` itself if the rule changes nothing."""
    root = _prepared(rule, expr, mod)
    order = post_order(root)
    matches = _matches(rule.pattern, order)
    known = set(order)
    replaced: dict[Expr, Expr] = {}
    for pre in order if matches else ():
        post = pre.with_children([replaced.get(child, child) for child in pre.children]) if replaced else pre
        known.add(post)
        if post is not pre:
            replaced[pre] = post
        if pre in matches:
            node_map = {
                part: [replaced.get(node, node) for node in nodes] for part, nodes in matches[pre].items()
            }
            made = rule.callback(pre, post, node_map)
            if not isinstance(made, Expr | None):
                raise TypeError(f"a callback must return an Expr, not {type(made).__name__}")
            if made and made is not post:
                replaced[pre] = _core.placed_like(made, pre, known.__contains__)
    result = replaced.get(root, root)
    return expr if result is root or structural_equal(result, root) else result


_Callbacks = DFPatternCallback | Sequence[DFPatternCallback]


def rewrite(callbacks: _Callbacks, expr: Expr, mod: IRModule | None = None) -> Expr:
    """Sweeps the expression with each rule in turn, until a round of them all changes nothing."""
    rules = [callbacks] if isinstance(callbacks, DFPatternCallback) else list(callbacks)
    for _ in range(_MAX_ROUNDS):
        start = expr
        for rule in rules.copy():
            before, expr = expr, _sweep(rule, expr, mod)
            if rule.rewrite_once and expr is not before:
                rules.remove(rule)
        if expr is start or structural_equal(expr, start):
            return expr
    raise Error(
        f"the rewrite rules did not settle in {_MAX_ROUNDS} rounds; give `rewrite_once=True` to a rule whose "
        "result still matches"
    )


def rewrite_pass(callbacks: _Callbacks, name: str, opt_level: int = 0, required: Sequence[str] = ()) -> Pass:
    """A function pass that applies the rules, after binding each step that has an effect by a `let`."""
    return _core.graph_pass(PassInfo(name, opt_level, required), functools.partial(rewrite, callbacks))
