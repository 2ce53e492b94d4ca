"""The ways to tighten a check that would pass a gross error."""

import ast
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from analyzers.auditing.series import Series
from analyzers.failures.labels import format_number
from analyzers.fixes.bounds import AIMED_RATE, HEADROOM, NewBound, round_up
from analyzers.fixes.candidates import planned_candidates
from analyzers.fixes.definitions import Place, Tracer
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.source import Candidate, Sources, number
from analyzers.fixes.terms import Plan, Rewriter, Term, spelled
from analyzers.fixes.tolerance import Slot, Widening
from analyzers.tails import FEWEST_MARGINS, Tail, Vector

# Another processor or library version rounds otherwise, so no bound is tighter than this.
_TIGHTEST = {"float64": 1e-12, "float32": 1e-5, "float16": 4e-3, "bfloat16": 3e-2}
# Under this an error is taken for rounding, and gets a power of ten with more room.
_SMALL = 1e-4
_MOST_HEADROOM = 1000


@dataclass(frozen=True)
class Tighter:
    bound: NewBound
    # The smallest relative error that the check then catches.
    detects: float


def tighter_bounds(own: Series, siblings: Sequence[Series]) -> list[Tighter]:
    """`siblings` are the same check under the test's other parameters, which the bound has to suit too."""
    check, every = own.check, [own, *siblings]
    floor, old = _TIGHTEST[own.dtype], own.detects or 0.0
    relative = _rounded(max(_reach(one, one.relative_errors) for one in every), floor)
    largest = max(one.scale for one in every)
    absolute = _rounded(max(_reach(one, one.errors) for one in every) / largest, floor, largest)
    bounds = []
    if check.rtol and not check.atol:
        rtol = _rounded(max(_reach(one, one.margins * one.check.rtol) for one in every), floor)
        bounds.append(Tighter(NewBound(rtol=rtol, factor=rtol / check.rtol), rtol))
    if check.rtol or check.atol:
        rtol = min(check.rtol, relative)
        factor = absolute / check.atol if check.atol and not check.rtol else None
        bounds.append(Tighter(NewBound(rtol, absolute, factor), rtol + absolute / own.scale))
    if check.limit and not (check.rtol or check.atol):
        limit = _rounded(max(_reach(one, one.margins * (one.check.limit or 0)) for one in every), floor)
        bounds.append(Tighter(NewBound(factor=limit / check.limit), old * limit / check.limit))
    best = min((one.detects for one in bounds), default=0.0)
    return [one for one in bounds if one.detects <= min(old / 4, 10 * best)]


def _reach(series: Series, errors: Vector) -> float:
    has_a_tail = series.varies and len(errors) >= FEWEST_MARGINS and errors.max() > 0
    headroom = Tail(errors, capped=0).reach(AIMED_RATE, _MOST_HEADROOM) if has_a_tail else 1
    return float(errors.max()) * max(HEADROOM, headroom)


def _rounded(relative: float, floor: float, unit: float = 1.0) -> float:
    if relative >= _SMALL:
        return round_up(max(relative, floor) * unit, 2)
    return float(f"1e{math.ceil(math.log10(max(4 * relative, floor) * unit) - 1e-9)}")


def tighter_candidates(sources: Sources, fault: RoundingFault, tighter: Tighter) -> Iterator[Candidate]:
    def planner(tracer: Tracer, fault: RoundingFault, place: Place) -> Iterator[Plan]:
        for plan in _Tightening(tracer, fault, place, tighter.bound).plans():
            # Other tests and other dtypes were not measured against this bound.
            changed = [setting for setting in plan.settings if not setting.is_kept]
            is_aimed = not fault.by_dtype or all(one.condition or one.place.is_picked for one in changed)
            if is_aimed and not any(one.place.is_shared for one in changed):
                yield plan

    return planned_candidates(
        sources, fault, planner, Candidate("tighter_bound", "tighten the bound", "", {})
    )


class _Tightening(Widening):
    """It finds a bound's terms as a widening does, and sets them to smaller values."""

    def _terms(
        self,
        node: ast.expr,
        slots: dict[str, Slot],
        is_direct: bool,
        needs: Sequence[str] = (),
        rewriter: Rewriter | None = None,
    ) -> Iterator[Plan]:
        terms = []
        for role in ("rtol", "atol"):
            old, new = getattr(self.fault.check, role), getattr(self.bound, role)
            new = old if new is None else new
            if role not in slots:
                if new != old:
                    return
                continue
            keyword, position = slots[role]
            place = replace(self.place, node=node, missing=keyword)
            if isinstance(node, ast.Call) and not rewriter:
                place = self.tracer.keyword(place, node, keyword, position)
            if new != old or (role in needs and place.missing):
                term = self._set(keyword, place, old, new)
                terms.append(replace(term, default=spelled(old) if is_direct and place.missing else None))
        yield from self._plans(terms, bool(rewriter), rewriter)

    def _single(self, name: str, place: Place, old: float) -> Iterator[Plan]:
        if self.bound.factor and old:
            yield from self._plans([self._set(name, place, old, round_up(old * self.bound.factor))])

    def _setting(self, call: ast.Call) -> Iterator[Plan]:
        return iter(())

    def _digits(self, call: ast.Call, slot: Slot) -> Iterator[Plan]:
        place = self.tracer.keyword(self.place, call, *slot)
        old = self.tracer.value(place)
        if place.missing:
            old = {"assert_array_almost_equal": 6.0}.get(self.fault.check.api, 7.0)
        more = math.floor(-math.log10(self.bound.factor or 1))
        if isinstance(old, float) and more > 0:
            new = str(int(old) + more)
            yield from self._plans([Term(slot[0], self.tracer.follow(place), lambda _: new, str(int(old)))])

    def _set(self, name: str, place: Place, old: float, new: float) -> Term:
        def rewrite(at: Place) -> str:
            code = "" if at.missing else at.source.code(at.node)
            is_fixed = number(at.node) is not None or not (self.fault.has_siblings or self.fault.by_dtype)
            if at.missing or not old or code == "None" or is_fixed:
                return spelled(new, code if new >= 1e-3 else "")
            # A formula may follow the parameters, so it stays.
            return f"{format_number(round_up(new / old))} * {at.source.atom(at.node)}"

        return Term(name, self.tracer.follow(place), rewrite)
