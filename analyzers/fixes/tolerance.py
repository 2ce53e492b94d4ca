"""Rewrites a check to a bound that rounding stays within."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import libcst as cst

from analyzers.causes.observations import Check
from analyzers.causes.scopes import Scope
from analyzers.failures.labels import format_number
from analyzers.fixes.bounds import NewBound, round_up
from analyzers.fixes.calls import argument, keeping_only, spread_keywords, with_argument, with_spread_keywords
from analyzers.fixes.context import dtype_condition, is_draw, is_test_code
from analyzers.fixes.sides import check_node, is_approx, locate_sides
from analyzers.fixes.source import Source, Sources, dotted, expression, find

# For each function that takes tolerances: the keyword and position of the relative one and the absolute one.
Slot = tuple[str, int | None]
_NUMPY_SLOTS: tuple[Slot, Slot] = (("rtol", 2), ("atol", 3))
_SLOTS: dict[str, tuple[Slot, Slot]] = {
    "assert_allclose": _NUMPY_SLOTS,
    "allclose": _NUMPY_SLOTS,
    "isclose": _NUMPY_SLOTS,
    "assert_close": (("rtol", None), ("atol", None)),
    "math.isclose": (("rel_tol", None), ("abs_tol", None)),
    "approx": (("rel", 1), ("abs", 2)),
}
_TOLERANT = {
    "assert_equal": "assert_allclose",
    "assert_array_equal": "assert_allclose",
    "assert_almost_equal": "assert_allclose",
    "assert_array_almost_equal": "assert_allclose",
    "assert_approx_equal": "assert_allclose",
    "assert_array_almost_equal_nulp": "assert_allclose",
    "assert_array_max_ulp": "assert_allclose",
    "array_equal": "allclose",
    "equal": "allclose",
}
_RELATIVE = re.compile(r"rtol|rel(ative)?(_?tol\w*)?")
_ABSOLUTE = re.compile(r"atol|abs(olute)?(_?tol\w*)?")
_ANY_BOUND = re.compile(r"\w*(tol|tolerance|eps|delta|bound|limit|threshold|ulps?|max_err\w*)")


@dataclass
class _Rewrite:
    """One check, in one frame."""

    sources: Sources
    source: Source
    check: Check
    bound: NewBound
    # Code that is true for the failing dtype, where the test runs for several.
    condition: str | None
    # Other parameters of the test may pass a larger tolerance, which must stay.
    has_siblings: bool
    imports: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)

    @property
    def rtol(self) -> str | None:
        bound = self.bound
        if bound.rtol is None:
            return None
        for library in ("torch", "numpy") if self.check.library == "torch" else ("numpy", "cupy"):
            if (module := self.source.alias(library)) and (library == "torch" or bound.dtype != "bfloat16"):
                epsilon = f"{module}.finfo({module}.{bound.dtype}).eps"
                # approx refuses numpy's narrow scalars, and a float16 one would overflow in a product.
                is_fussy = bound.dtype == "float16" or self.check.api in ("approx", "==", "assertEqual")
                needs_float = is_fussy and library != "torch" and bound.dtype != "float64"
                return f"{bound.epsilons} * {f'float({epsilon})' if needs_float else epsilon}"
        return format_number(round_up(bound.rtol))

    @property
    def atol(self) -> str | None:
        return None if self.bound.atol is None else format_number(self.bound.atol)

    def choose(self, new: str, old: str) -> str:
        if self.condition:
            # A bound that is sized a second time already has its branch.
            branch = f" if {self.condition} else "
            return new + branch + old.rpartition(branch)[2]
        return f"max({old}, {new})" if self.has_siblings and not _is_number(old) else new

    def set_terms(
        self, call: cst.Call, slots: tuple[Slot, Slot], state_both: bool, is_helper: bool = False
    ) -> cst.Call:
        """`state_both` is for calls where one term, once given, changes the other's default."""
        # The other dtypes keep their own bounds, which only the failing one's run has shown.
        is_unseen = bool(self.condition) and (is_helper or self.check.api == "assert_close")
        is_unseen = is_unseen or spread_keywords(call) is not None
        unseen = {}
        for slot, new, old in zip(
            slots, (self.rtol, self.atol), (self.check.rtol, self.check.atol), strict=True
        ):
            given = argument(call, *slot)
            was = self.source.code(given.value) if given else format_number(old, 3)
            if is_unseen and not given and (new is not None or state_both):
                unseen[slot[0]] = new or was
            elif new is not None:
                call = with_argument(call, *slot, self.choose(new, was))
            elif state_both and not given:
                call = with_argument(call, *slot, was)
        return self.override(call, unseen) if unseen else call

    def override(self, call: cst.Call, terms: dict[str, str]) -> cst.Call:
        """Set keywords through `**`, on top of any that the call already passes so."""
        spread = spread_keywords(call)
        old = self.source.atom(spread) if spread else "{}"
        items = [f"**{old}"] if spread else []
        for name, code in terms.items():
            is_shared = spread is not None and self.has_siblings and not self.condition
            items.append(
                f'"{name}": max({old}.get("{name}", 0), {code})' if is_shared else f'"{name}": {code}'
            )
        new = "{" + ", ".join(items) + "}"
        return with_spread_keywords(
            call, f"({new} if {self.condition} else {old})" if self.condition else new
        )

    def direct(self, node: cst.Call | cst.Comparison) -> cst.CSTNode | None:
        api = self.check.api
        if approx := next(filter(is_approx, find(node, cst.Call)), None):
            new = self.set_terms(approx, _SLOTS["approx"], state_both=self.rtol is None)
            return node.deep_replace(approx, new)
        if self.check.limit is not None:
            return self.inequality(node)
        if isinstance(node, cst.Comparison):
            return self.equality(node) if api == "==" else None
        if api in _SLOTS:
            is_method = (
                isinstance(node.func, cst.Attribute) and len([a for a in node.args if not a.keyword]) < 2
            )
            slots = _SLOTS["assert_close"] if is_method else _SLOTS[api]
            return self.set_terms(node, slots, state_both=api == "assert_close")
        # A bound in ULP differs by dtype, and may by parameter: no one `rtol` keeps those for the others.
        is_plain = all(_is_number(self.source.code(arg.value)) for arg in node.args[2:3])
        if ("ulp" in api and self.condition) or (("ulp" in api or "approx_equal" in api) and not is_plain):
            return None
        if api in _TOLERANT and len(node.args) >= 2:
            return self.tolerant_call(node, _TOLERANT[api])
        return self.almost_equal(node) if api in ("assertEqual", "assertAlmostEqual") else None

    def tolerant_call(self, call: cst.Call, name: str) -> cst.Call:
        if isinstance(call.func, cst.Attribute):
            function: cst.BaseExpression = call.func.with_changes(attr=cst.Name(name))
        else:
            origin = self.source.imports.get(dotted(call.func), "numpy.testing.")
            self.imports.append(f"{origin.rpartition('.')[0]}.{name}")
            self.unused.append(origin)
            function = cst.Name(name)
        digits = argument(call, "decimal", 2) if "almost" in self.check.api else None
        call = keeping_only(call, 2, ("err_msg", "equal_nan")).with_changes(func=function)
        if digits and not _is_number(self.source.code(digits.value)):
            call = with_argument(call, "atol", None, f"1.5 * 10.0 ** -{self.source.atom(digits.value)}")
        call = self.set_terms(call, _SLOTS["assert_close"], state_both=True)
        return (
            call
            if name == "allclose" or self.check.atol or self.atol
            else keeping_only(call, 2, ("err_msg", "rtol"))
        )

    def almost_equal(self, call: cst.Call) -> cst.CSTNode | None:
        if len(call.args) < 2 or not isinstance(call.func, cst.Attribute):
            return None
        expected = call.args[1].value
        if self.check.size > 1 or any(map(is_draw, find(expected, cst.Call))):
            return (
                call.deep_replace(expected, self.approx(expected))
                if self.check.api == "assertEqual"
                else None
            )
        given = argument(call, "delta", 4)
        old = self.source.code(given.value) if given else format_number(self.check.atol, 3)
        if (places := argument(call, "places", 2)) and not _is_number(self.source.code(places.value)):
            old = f"0.5 * 10.0 ** -{self.source.atom(places.value)}"
        terms = [self.atol or old] if self.atol or self.check.atol else []
        terms += [f"{self.rtol} * abs({self.source.code(expected)})"] if self.rtol else []
        delta = " + ".join(terms)
        call = keeping_only(call, 2, ("msg",)).with_changes(
            func=call.func.with_changes(attr=cst.Name("assertAlmostEqual"))
        )
        return with_argument(call, "delta", None, self.choose(delta, old) if self.condition else delta)

    def equality(self, node: cst.Comparison) -> cst.CSTNode | None:
        target = node.comparisons[0]
        if isinstance(self.source.parents[node], (cst.Assert, cst.If)) or self.check.library is None:
            return node.deep_replace(target.comparator, self.approx(target.comparator))
        module = self.source.alias(self.check.library)
        if module is None or not isinstance(target.operator, cst.Equal):
            return None
        call = cst.Call(expression(f"{module}.isclose"), [cst.Arg(node.left), cst.Arg(target.comparator)])
        return self.set_terms(call, _NUMPY_SLOTS, state_both=True)

    def approx(self, expected: cst.BaseExpression) -> cst.Call:
        pytest = self.source.alias("pytest")
        name = self.source.alias("pytest.approx") or f"{pytest or 'pytest'}.approx"
        if name == "pytest.approx" and not pytest:
            self.imports.append("pytest")
        # approx allows 1e-12 unless told otherwise, which is thousands of ULP of a double near 1.
        return self.set_terms(
            cst.Call(expression(name), [cst.Arg(expected)]), _SLOTS["approx"], state_both=True
        )

    def inequality(self, node: cst.Call | cst.Comparison) -> cst.CSTNode | None:
        if isinstance(node, cst.Call):
            if len(node.args) < 2:
                return None
            limit = node.args[1].value
        else:
            is_first = _is_number(left := self.source.code(node.left)) or bool(
                _ANY_BOUND.fullmatch(left.lower())
            )
            limit = node.left if is_first else node.comparisons[0].comparator
        old, sides = self.source.code(limit), locate_sides(self.sources, self.check)
        expected = sides.pair[1].expression if sides and sides.depth == 0 else None
        if self.rtol and not self.atol and self.check.atol and expected and dotted(expected).strip("."):
            largest = ".max()" if self.check.size > 1 else ""
            new = f"{old} + {self.rtol} * abs({self.source.code(expected)}){largest}"
        else:
            new = self.scaled(limit)
        return node.deep_replace(limit, expression(f"({self.choose(new, old)})" if self.condition else new))

    def through_helper(self, call: cst.Call, scope: Scope) -> cst.Call | None:
        """Pass the bound to a project's own helper, so that its other callers keep theirs."""
        parameters = [name for name in scope.callee_parameters if name not in ("self", "cls")]

        def slot(pattern: re.Pattern[str]) -> Slot | None:
            return next(((n, i) for i, n in enumerate(parameters) if pattern.fullmatch(n.lower())), None)

        relative, absolute, single = slot(_RELATIVE), slot(_ABSOLUTE), slot(_ANY_BOUND)
        if scope.callee_takes_any_keyword and not single and self.check.api in _SLOTS:
            # Such a helper most likely hands them on to the check.
            relative, absolute = ((name, None) for name, _ in _SLOTS[self.check.api])
        if self.check.limit is None and (relative or not self.rtol) and (absolute or not self.atol):
            slots = (relative or ("", None), absolute or ("", None))
            return self.set_terms(call, slots, state_both=False, is_helper=True)
        single = single or relative or absolute
        if single is None:
            return None
        given = argument(call, *single)
        current = self.check.limit or self.check.rtol or self.check.atol
        old = given.value if given else expression(format_number(current, 3))
        new = self.scaled(old)
        if not given and (self.condition or spread_keywords(call) is not None):
            return self.override(call, {single[0]: new})
        return with_argument(
            call, *single, self.choose(new, self.source.code(old)) if self.condition else new
        )

    def scaled(self, old: cst.BaseExpression) -> str:
        code = self.source.code(old)
        if isinstance(old, cst.Integer):
            return str(round(old.evaluated_value * self.bound.factor))
        if _is_number(code):
            return format_number(round_up(float(code) * self.bound.factor))
        return f"{format_number(self.bound.factor)} * {self.source.atom(old)}"


def retolerate(
    sources: Sources, check: Check, bound: NewBound, by_dtype: bool, has_siblings: bool
) -> Iterator[tuple[str, str]]:
    """Each way to state the bound, as a path and its new text. The one nearest the test comes first."""
    for depth in reversed(range(min(len(check.site), len(check.scopes)))):
        frame, scope = check.site[depth], check.scopes[depth]
        source = sources.get(frame.file)
        node = check_node(source, check, depth) if source else None
        if not source or node is None or not is_test_code(frame.file, frame.function):
            continue
        condition = dtype_condition(source, scope, bound.dtype) if by_dtype else None
        if by_dtype and condition is None:
            continue
        rewrite = _Rewrite(
            sources, source, check, bound, condition, has_siblings or depth < len(check.site) - 1
        )
        # A helper from an installed library has no frame in the site.
        is_helper = depth > 0 or any(name != "self" for name in scope.callee_parameters)
        if is_helper and isinstance(node, cst.Call):
            new: cst.CSTNode | None = rewrite.through_helper(node, scope)
        else:
            new = rewrite.direct(node)
        if new is not None:
            yield frame.file, source.edited({node: new}, rewrite.imports, rewrite.unused)


def _is_number(code: str) -> bool:
    return bool(re.fullmatch(r"[\d_]*\.?[\d_]*(?<=[\d.])([eE][-+]?\d+)?", code))
