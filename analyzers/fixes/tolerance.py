"""The ways to widen a check that two values are close, for each way that people write one."""

import ast
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from analyzers.causes.formats import is_quantised
from analyzers.failures.error_size import EPSILON
from analyzers.fixes.bounds import NewBound, round_up
from analyzers.fixes.calls import argument, import_in_place_of, import_module, rebuilt, spread_keywords
from analyzers.fixes.context import dtype_variable, is_draw
from analyzers.fixes.definitions import Place, Tracer
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.limits import limit_of
from analyzers.fixes.sides import locate_sides
from analyzers.fixes.source import Edit, callee, dotted, find, number, statements_in
from analyzers.fixes.terms import Plan, Rewriter, Term, plans, scaled, spelled

# For each check, the parameters after its two values; `*` as in a signature.
_SIGNATURES = {
    **dict.fromkeys(("assert_allclose", "allclose", "isclose"), "rtol atol"),
    **dict.fromkeys(("assert_close", "gradcheck"), "* rtol atol"),
    **dict.fromkeys(("assert_almost_equal", "assert_array_almost_equal"), "decimal"),
    "math.isclose": "* rel_tol abs_tol",
    "assert_approx_equal": "significant",
    "assert_array_almost_equal_nulp": "nulp",
    "assert_array_max_ulp": "maxulp",
    "assertAlmostEqual": "places msg delta",
}
_ROLES = {
    "rtol": re.compile(r"rtol|rel(ative)?(_?tol\w*)?"),
    "atol": re.compile(r"atol|delta|abs(olute)?(_?tol\w*)?"),
    "digits": re.compile(r"decimals?|places|significant"),
    "factor": re.compile(r"\w*(tol|tolerance|eps\d?|bound|limit|threshold|ulps?|max_err\w*)"),
}
_SETTING = re.compile(r"self\.(eps|precision|a?tol|tolerance)")
# The bound at zero digits.
_DIGIT_UNITS = {"places": 0.5, "significant": 10.0}
_TOLERANT = {
    **dict.fromkeys(("assert_equal", "assert_array_equal", "assert_approx_equal"), "assert_allclose"),
    **dict.fromkeys(("assert_almost_equal", "assert_array_almost_equal"), "assert_allclose"),
    **dict.fromkeys(("assert_array_almost_equal_nulp", "assert_array_max_ulp"), "assert_allclose"),
    **dict.fromkeys(("array_equal", "equal"), "allclose"),
    "xp_assert_equal": "xp_assert_close",
    "assert_trees_all_equal": "assert_trees_all_close",
}
# A factor over this reads better as a plain number.
_MOST_EPSILONS = 100
_REWRITTEN, _LIKELY_BLIND = 1, 5

Slot = tuple[str, int | None]


@dataclass(frozen=True)
class Widening:
    """One check, in one of its frames."""

    tracer: Tracer
    fault: RoundingFault
    place: Place
    bound: NewBound

    def plans(self) -> Iterator[Plan]:
        node, check = self.place.node, self.fault.check
        approx = next((call for call in find(node, ast.Call) if callee(call) == "approx"), None)
        if approx and not self.place.depth:
            # An absolute term alone switches the relative default off.
            slots: dict[str, Slot] = {"rtol": ("rel", 1), "atol": ("abs", 2)}
            yield from self._terms(approx, slots, is_direct=True, needs=["rtol"] * bool(check.rtol))
        elif check.limit is not None and (limit := limit_of(self.tracer, self.place)):
            yield from self._single("bound", limit, check.limit)
        elif isinstance(node, ast.Call):
            yield from self._call(node)
        elif check.api == "==" and isinstance(node, ast.Compare):
            yield from self._equality(node)

    def _call(self, call: ast.Call) -> Iterator[Plan]:
        check, scope, api = self.fault.check, self.tracer.scope(self.place.depth), self.fault.check.api
        name = self.place.source.imports.get(dotted(call.func), callee(call)).rpartition(".")[2]
        parameters = [one for one in scope.callee_parameters if one not in ("self", "cls")]
        slots = _slots(parameters)
        is_direct = not slots and not self.place.depth and name.endswith(api.rpartition(".")[2])
        is_torchs = api == "assertEqual" and bool(check.rtol or check.atol)
        if (not slots and name not in _TOLERANT) or is_direct:
            signature = ("* rtol atol" if is_torchs else _SIGNATURES.get(api, "")).split()
            is_method = (
                name in ("allclose", "isclose")
                and dotted(call.func).partition(".")[0] not in self.place.source.imports
            )
            if is_direct:
                slots = _slots(["", ""][is_method and isinstance(call.func, ast.Attribute) :] + signature)
            elif scope.callee_takes_any_keyword:
                # Such a helper most likely hands them on to the check.
                slots = _slots(["*", *signature])
        has_delta = "atol" in slots and argument(call, *slots["atol"]) is not None
        if "digits" in slots and not has_delta:
            yield from self._digits(call, slots["digits"])
        elif "rtol" in slots or "atol" in slots:
            # torch takes both terms or neither, and its defaults depend on the dtype.
            both = (api == "assert_close" or is_torchs) and not {"rtol", "atol"} <= set(scope.callee_numbers)
            yield from self._terms(call, slots, is_direct and not both, ["rtol", "atol"] * both)
        if "factor" in slots:
            keyword, position = slots["factor"]
            in_ulps = round(check.rtol / EPSILON[self.fault.dtype]) if "ulp" in keyword else None
            old = scope.callee_numbers.get(keyword) or in_ulps or check.limit or check.rtol or check.atol
            yield from self._single(keyword, self.tracer.keyword(self.place, call, keyword, position), old)
        if not slots and dotted(call.func).startswith("self."):
            yield from self._setting(call)
        # A bound that differs by parameter cannot be restated from one run.
        given = [argument(call, *slot) for slot in slots.values()]
        is_fixed = all(one is None or number(one) is not None for one in given)
        if len(call.args) >= 2 and not has_delta and (is_fixed or not self._varies):
            if name in _TOLERANT and not (self.fault.by_dtype and "ulp" in name):
                yield from self._tolerant_call(call, name)
            elif is_direct and not is_torchs and api in ("assertEqual", "assertAlmostEqual"):
                yield from self._almost_equal(call)

    @property
    def _varies(self) -> bool:
        return self.fault.by_dtype or self.fault.has_siblings or self.place.is_shared

    def _plans(
        self, terms: Sequence[Term], cost: float = 0, rewriter: Rewriter | None = None
    ) -> Iterator[Plan]:
        return plans(self.tracer, self.fault, terms, cost + _LIKELY_BLIND * (not self.bound.sees), rewriter)

    def _terms(
        self,
        node: ast.expr,
        slots: dict[str, Slot],
        is_direct: bool,
        needs: Sequence[str] = (),
        rewriter: Rewriter | None = None,
    ) -> Iterator[Plan]:
        """Set `rtol` and `atol`. Those that it `needs` are stated even where they stay as they were."""
        bound, terms, changed = self.bound, [], []
        for role in ("rtol", "atol"):
            old, new = getattr(self.fault.check, role), getattr(bound, role)
            if role not in slots:
                if new is not None or (role == "atol" and bound.of_largest):
                    return
                continue
            keyword, position = slots[role]
            place = replace(self.place, node=node, missing=keyword)
            if isinstance(node, ast.Call) and not rewriter:
                place = self.tracer.keyword(place, node, keyword, position)
            if bound.factor and old and (not place.missing or len(slots) == 1):
                new = round_up(old * bound.factor, 1.1)
            term = scaled(self.tracer, keyword, place, old, old if new is None else new)
            if role == "atol" and bound.of_largest:
                term, new = self._with_largest(keyword, place, old), old
            elif new is not None and not old:
                term = self._in_epsilons(term, role, new)
            if (
                isinstance(node, ast.Call)
                and spread_keywords(node)
                and place.is_shared
                and place.node is not node
            ):
                # Keywords that other tests share can be overridden at this one call.
                term = replace(term, places=[replace(self.place, node=node, missing=keyword), *term.places])
            last = term.places[-1]
            is_unset = (last.missing and not last.default) or self.tracer.value(last) == "None"
            if new is not None or (role in needs and is_unset):
                terms.append(replace(term, default=spelled(old) if is_direct and last.node is node else None))
                changed.append(new is not None)
        if any(changed):
            # Whoever wrote `rtol=0` wants an absolute bound, unless a few epsilons will do.
            is_unwanted = (
                not self.fault.check.rtol and (bound.rtol or 0) > _MOST_EPSILONS * EPSILON[self.fault.dtype]
            )
            yield from self._plans(terms, _REWRITTEN * bool(rewriter) + 0.2 * is_unwanted, rewriter)

    def _single(self, name: str, place: Place, old: float) -> Iterator[Plan]:
        """A check with just one number."""
        if self.bound.factor and old:
            yield from self._plans([scaled(self.tracer, name, place, old, old * self.bound.factor)])
        elif self.bound.of_largest and name == "bound" and self.fault.check.atol:
            yield from self._plans([self._with_largest(name, place, old)])

    def _setting(self, call: ast.Call) -> Iterator[Plan]:
        """Some test classes take their tolerance from an attribute that the test sets, such as `self.eps`."""
        function, bound = self.place.source.function_at(call.lineno), self.bound
        earlier = [one for one in statements_in(function or call) if one.lineno < call.lineno]
        for statement in reversed(earlier):
            if isinstance(statement, ast.Assign) and _SETTING.fullmatch(dotted(statement.targets[0])):
                place = replace(self.place, node=statement.value)
                if bound.atol and not bound.rtol and isinstance(old := self.tracer.value(place), float):
                    yield from self._plans([scaled(self.tracer, "atol", place, old, bound.atol)])
                return

    def _digits(self, call: ast.Call, slot: Slot) -> Iterator[Plan]:
        check, (keyword, position) = self.fault.check, slot
        is_relative, unit = keyword == "significant", _DIGIT_UNITS.get(keyword, 1.5)
        was, needed = (check.rtol, self.bound.rtol) if is_relative else (check.atol, self.bound.atol)
        if not was or not needed or (self.bound.rtol and self.bound.atol):
            return
        old = round(math.log10(unit / was))
        # One digit is a large step, so a little less headroom will do.
        new = min(old - 1, math.floor(math.log10(unit / (needed * (1 if self.fault.is_noise else 0.8)))))

        def rewrite(at: Place) -> str:
            if at.missing or (written := number(at.node)) is not None:
                return str(new if at.missing else min(new, int(written or 0)))
            return f"{at.source.code(at.node)} - {old - new}"

        places = self.tracer.follow(self.tracer.keyword(self.place, call, keyword, position))
        allowed = unit * 10.0**-new * (check.scale if is_relative else 1)
        cost = _LIKELY_BLIND * (allowed > self.bound.ceiling)
        yield from plans(self.tracer, self.fault, [Term(keyword, places, rewrite, str(old))], cost)

    def _tolerant_call(self, call: ast.Call, old_name: str) -> Iterator[Plan]:
        source, name = self.place.source, _TOLERANT[old_name]

        def rewriter(codes: Sequence[str]) -> list[Edit]:
            edits = [rebuilt(source, call, name, ("err_msg", "equal_nan", "verbose"), codes)]
            if isinstance(call.func, ast.Name):
                module = source.imports.get(call.func.id, "").rpartition(".")[0]
                if name == "assert_allclose" and not module.endswith("testing"):
                    module = "numpy.testing"
                edits += import_in_place_of(source, call.func.id, module or "numpy", name)
            return edits

        needs = ["rtol"] + ["atol"] * bool(self.fault.check.atol or name == "allclose")
        yield from self._terms(call, {"rtol": ("rtol", None), "atol": ("atol", None)}, True, needs, rewriter)

    def _almost_equal(self, call: ast.Call) -> Iterator[Plan]:
        source = self.place.source
        if self.fault.check.size > 1 and self.fault.check.api == "assertEqual":
            yield from self._approx(call.args[1])
        else:
            yield from self._terms(
                call,
                {"atol": ("delta", None)},
                is_direct=True,
                rewriter=lambda codes: [rebuilt(source, call, "assertAlmostEqual", ("msg",), codes)],
            )

    def _equality(self, node: ast.Compare) -> Iterator[Plan]:
        source, library = self.place.source, self.fault.check.library
        parent, module = source.parent(node), source.alias(library or "numpy")
        is_one_answer = isinstance(parent, ast.Assert | ast.If | ast.BoolOp) or "assert" in callee(parent)
        if is_one_answer or library in (None, "python"):
            yield from self._approx(node.comparators[0])
        elif module and isinstance(node.ops[0], ast.Eq):
            start, end = source.span(node)
            own = isinstance(parent, ast.Attribute) and source.text[start - 1] + source.text[end] == "()"
            sides = [source.code(node.left), source.code(node.comparators[0])]

            def rewriter(codes: Sequence[str]) -> list[Edit]:
                return [Edit(start - own, end + own, f"{module}.isclose({', '.join([*sides, *codes])})")]

            slots: dict[str, Slot] = {"rtol": ("rtol", None), "atol": ("atol", None)}
            yield from self._terms(node, slots, True, ["rtol", "atol"], rewriter)

    def _approx(self, expected: ast.expr) -> Iterator[Plan]:
        source = self.place.source
        name = source.alias("pytest.approx")

        def rewriter(codes: Sequence[str]) -> list[Edit]:
            function = name or f"{source.alias('pytest') or 'pytest'}.approx"
            edit = source.replace(expected, f"{function}({', '.join([source.code(expected), *codes])})")
            return [edit] if name else [edit, *import_module(source, "pytest")]

        # approx allows 1e-12 unless told otherwise, which is thousands of ULP of a double near 1.
        yield from self._terms(
            expected, {"rtol": ("rel", None), "atol": ("abs", None)}, True, ["atol"], rewriter
        )

    def _in_epsilons(self, term: Term, role: str, new: float) -> Term:
        """A new term is stated in epsilons, which suits every dtype and tightens none."""
        fault, source = self.fault, self.place.source
        if is_quantised(fault.dtype):
            # Two of their epsilons are far more than the error of a sum of many.
            return term
        epsilons = max(2, round(round_up(round(new / EPSILON[fault.dtype]))))
        library = fault.check.library if fault.check.library in ("torch", "jax") else "numpy"
        module = source.alias(library)
        if not module or fault.is_noise or epsilons > _MOST_EPSILONS:
            return term
        # approx refuses numpy's narrow scalars, and a float16 one would overflow in a product.
        is_fussy = library != "torch" and (fault.dtype.endswith("16") or term.name in ("rel", "abs"))

        def code(dtype: str) -> str:
            epsilon = f"{module}.finfo({dtype}).eps"
            return f"{epsilons} * {f'float({epsilon})' if is_fussy and 'float64' not in dtype else epsilon}"

        variable, value = dtype_variable(source, self.tracer.scope(self.place.depth), fault.dtype) or ("", "")
        function = source.function_at(self.place.node.lineno)
        has_integers = function and re.search(r"\b(u?int\d+|bool|INT\w*)\b", ast.unparse(function))
        if variable and not has_integers and (library != "torch" or "." in value):
            term = replace(term, for_any_dtype=code(variable))
        if role == "atol" or fault.by_dtype or (library, fault.dtype) == ("numpy", "bfloat16"):
            return term
        plain, here = term.rewrite, self.place

        def rewrite(at: Place) -> str | None:
            is_unset = at.missing or not self.tracer.value(at)
            return code(f"{module}.{fault.dtype}") if at.source is here.source and is_unset else plain(at)

        return replace(term, rewrite=rewrite)

    def _with_largest(self, name: str, place: Place, old: float) -> Term:
        """For values whose size differs much from seed to seed."""
        check, sides = self.fault.check, locate_sides(self.tracer.sources, self.fault.check)

        def rewrite(at: Place) -> str | None:
            if not sides or sides.depth != at.depth or not self.bound.of_largest:
                return None
            expected = sides.pair[1 if sides.reference is None else sides.reference].expression
            if callee(expected) == "approx" or any(map(is_draw, find(expected, ast.Call))):
                return None
            size = f"abs({at.source.code(expected)})" + ".max()" * (check.size > 1)
            kept = f"{spelled(old) if at.missing else at.source.code(at.node)} + " if old else ""
            return f"{kept}{spelled(self.bound.of_largest)} * {size}" + ".item()" * (check.library == "torch")

        return Term(name, [place], rewrite)


def _slots(parameters: Sequence[str]) -> dict[str, Slot]:
    """The parameters that state a bound, by role."""
    slots: dict[str, Slot] = {}
    for index, name in enumerate(parameters):
        if role := next((role for role, words in _ROLES.items() if words.fullmatch(name.lower())), None):
            slots.setdefault(role, (name, None if "*" in parameters[:index] else index))
    return slots
