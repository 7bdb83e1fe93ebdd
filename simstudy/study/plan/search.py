"""Where a rising power reaches its target: few replicates find the neighbourhood, and most are spent at the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan, log2

import numpy as np
from scipy.special import ndtr, ndtri

from simstudy.measures.estimate import Estimate
from simstudy.settings import InputError
from simstudy.study.plan.curve import Curve, Point, fit_curve

AT_THE_ANSWER = 6  # times `replicates`
_GLANCE, _PILOT = 5, 25  # replicates, while the target is far away
_STEPS = 8  # grid points in a doubling
_FLANK = 0.6  # probits between the target and the points that give the slope
_FITTED = 3  # points within this factor of the answer enter its curve
_ROUNDS = 4  # of moving the points to a corrected answer


class OutOfReachError(Exception):
    """No value that can be simulated gives the target power. The message says why."""


@dataclass(frozen=True)
class Range:
    """The values to search: from `start`, which is an int if all must be whole."""

    start: float
    least: float
    most: float

    def at(self, step: float) -> float:
        value = min(max(self.start * 2 ** (step / _STEPS), self.least), self.most)
        return round(value) if isinstance(self.start, int) else float(f"{value:.4g}")

    def step_of(self, value: float) -> float:
        return _STEPS * log2(value / self.start)


class Search:
    """`simulate(value, replicates)` raises InputError for a value that the design does not allow."""

    def __init__(
        self, simulate: Callable[[float, int], Estimate], values: Range, target: float, replicates: int
    ) -> None:
        self._simulate, self._values, self._target = simulate, values, target
        self._replicates, self._pilot = max(_PILOT, replicates), max(_PILOT, replicates // 8)
        self._points: dict[float, Point] = {}

    @property
    def points(self) -> list[Point]:
        """All that were simulated, in order."""
        return [self._points[value] for value in sorted(self._points)]

    def solve(self) -> Curve:
        """The curve near the answer, or OutOfReachError."""
        low, high = self._bracket()
        while high - low > 2:
            middle = (low + high) // 2
            if self._point(middle, self._pilot).power.value < self._target:
                low = middle
            else:
                high = middle
        return self._settle(self._flank((low + high) / 2))

    def _bracket(self) -> tuple[int, int]:
        """Two steps, at most a doubling apart, on either side of the target."""
        near, is_short = 0, self._is_short(0)
        direction = 1 if is_short else -1
        while True:
            far, limit = self._farthest(near, direction * _STEPS, _GLANCE)
            if not self._values.step_of(self._values.least) < far < self._values.step_of(self._values.most):
                limit = "the search goes no further"
            if self._is_short(far) != is_short:
                return min(near, far), max(near, far)
            if limit:
                last = self._points[self._values.at(far)]
                raise OutOfReachError(f"power is {last.power.value:.2g} at {last.value:,.10g}; {limit}")
            near = far

    def _is_short(self, step: int) -> bool:
        """Whether power is under the target, with no more replicates than it takes to tell."""
        for replicates in (_GLANCE, self._pilot, self._replicates):
            point = self._point(step, replicates)
            if point.differs_from(self._target):
                break
        return point.power.value < self._target

    def _flank(self, step: float) -> float:
        """Simulate a point on each side of the answer, which is near `step`, and return a better step."""
        for _ in range(_ROUNDS):
            curve, middle = self._fit(step), round(self._improved(step))
            below, above = (curve.crossing(ndtr(ndtri(self._target) + shift)) for shift in (-_FLANK, _FLANK))
            width = round(np.clip(np.nan_to_num(_STEPS * np.log2(above / below) / 2, nan=_STEPS), 2, _STEPS))
            low, high = (self._farthest(middle, stride, self._replicates)[0] for stride in (-width, width))
            step = self._improved(middle)
            if low <= step <= high:
                break
        return step

    def _settle(self, step: float) -> Curve:
        """Put many replicates at the answer, and again if they show that it lies elsewhere."""
        for _ in range(_ROUNDS):
            step = self._allowed(step)
            point = self._point(step, AT_THE_ANSWER * self._replicates)
            curve, step = self._fit(step), self._improved(step)
            is_met = not point.differs_from(self._target) or self._values.at(step) == point.value
            if not self._surrounds(curve):
                step = self._flank(step)
            elif is_met:
                return curve
        if self._surrounds(curve) and not isnan(curve.limits(self._target)[1]):
            return curve
        raise OutOfReachError(f"power is {point.power.value:.2g} at {point.value:,.10g}, and does not clearly rise")

    def _surrounds(self, curve: Curve) -> bool:
        """Whether the curve crosses the target between its points."""
        crossing = curve.crossing(self._target)
        return curve.points[0].value <= crossing <= curve.points[-1].value

    def _improved(self, step: float) -> float:
        """The step at which the curve near `step` crosses the target, but at most a doubling away."""
        crossing = self._fit(step).crossing(self._target)
        if isnan(crossing):
            return step
        return float(np.clip(self._values.step_of(crossing), step - _STEPS, step + _STEPS))

    def _fit(self, step: float) -> Curve:
        centre = self._values.at(step)
        return fit_curve([each for each in self.points if centre / _FITTED <= each.value <= centre * _FITTED], centre)

    def _allowed(self, step: float) -> float:
        """`step`, kept within the values that the design is known to allow."""
        return float(np.clip(step, self._values.step_of(min(self._points)), self._values.step_of(max(self._points))))

    def _farthest(self, near: int, stride: int, replicates: int) -> tuple[int, str]:
        """Simulate `near + stride`, or else the next step back that the design allows, and say what stopped it."""
        limit, back = "", -1 if stride > 0 else 1
        for step in range(near + stride, near, back):
            try:
                self._point(step, replicates)
            except InputError as error:
                limit = str(error)
            else:
                return step, limit
        return near, limit

    def _point(self, step: float, replicates: int) -> Point:
        value = self._values.at(step)
        if value not in self._points or self._points[value].replicates < replicates:
            self._points[value] = Point(value, replicates, self._simulate(value, replicates))
        return self._points[value]
