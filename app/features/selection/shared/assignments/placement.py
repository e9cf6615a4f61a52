"""What an assignment means for each program and group, and for each application."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from app.core.selection import assignment as core
from app.core.selection.assignment import NONE
from app.core.stats.intervals import wilson
from app.core.types import Bools, Floats, Ints
from app.features.selection.shared.assignments.applications import Applications
from app.features.selection.shared.assignments.schemas import (
    Choice,
    GroupShares,
    Placement,
    ProgramIntake,
    ProgramReserve,
    Shares,
)
from app.inputs.schemas import Estimate


@dataclass(frozen=True)
class Assigned:
    """`held` is each person's application that succeeded. Those not `present` have declined."""

    applications: Applications
    held: Ints
    present: Bools

    @property
    def placed(self) -> Bools:
        return np.asarray(self.held != NONE)

    @cached_property
    def cutoffs(self) -> Floats:
        """For each pool. NaN where it has room, and where no place is open to it."""
        bars = core.bars(self.applications.market, self.held)
        return np.append(self.applications.score_by_priority, np.nan)[bars]

    @cached_property
    def _refused(self) -> Bools:
        return core.refused(self.applications.market, self.held, self.present)

    @cached_property
    def _in_pool(self) -> Ints:
        return core.admitted(self.applications.market, self.held)[0]

    @cached_property
    def _by_lot(self) -> Bools:
        """The applications at a cut-off at which another was admitted and another refused."""
        market, score = self.applications.market, self.applications.score
        level = score == self.cutoffs[market.pool]
        lost, kept = level & self._refused, self.held[self.placed]
        won = kept[level[kept]]
        losing = set(zip(market.applied_to[lost].tolist(), score[lost].tolist(), strict=True))
        lost[won] = [(market.applied_to[each], score[each]) in losing for each in won]
        return np.asarray(lost)

    def describe(self, confidence: float) -> Placement:
        population, market = self.applications.population, self.applications.market
        tied = np.bincount(market.person[self._by_lot], minlength=population.size) > 0
        return Placement(
            programs=self._programs(),
            overall=Shares(**self._shares(np.zeros_like(self.held), confidence)[0]),
            groups=self.groups(confidence),
            tied=population.ids_of(tied),
            applications_sha256=self.applications.sha256,
        )

    def groups(self, confidence: float) -> list[GroupShares]:
        if (groups := self.applications.population.groups) is None:
            return []
        shares = zip(groups.labels, self._shares(groups.codes, confidence), strict=True)
        return [GroupShares(group=label, **fields) for label, fields in shares]

    def _shares(self, codes: Ints, confidence: float) -> list[dict[str, Any]]:
        sizes = np.bincount(codes, self.present).astype(np.float64)

        def estimates(counted: Bools) -> list[Estimate]:
            counts = np.bincount(codes, counted).astype(np.float64)
            found = wilson(counts, sizes, confidence=confidence)
            return [
                Estimate(value=found.value[g], low=found.low[g], high=found.high[g])
                if size
                else Estimate(reason="All of them have declined.")
                for g, size in enumerate(sizes)
            ]

        first = self.placed & (self.applications.rank[self.held] == 1)
        rows = zip(sizes, estimates(self.placed), estimates(first), strict=True)
        return [{"size": int(n), "placed": a, "first_choice": b} for n, a, b in rows]

    def _cutoff(self, pool: int) -> float | None:
        return None if np.isnan(cutoff := self.cutoffs[pool]) else float(cutoff) + 0.0

    def _programs(self) -> list[ProgramIntake]:
        market, names = self.applications.market, self.applications.programs
        admitted = core.admitted(market, self.held)[1]
        turned_away = np.bincount(market.applied_to[self._refused], minlength=len(names))
        programs = [
            ProgramIntake(
                program=name,
                places=int(market.places[p]),
                admitted=int(admitted[p]),
                turned_away=int(turned_away[p]),
                cutoff=self._cutoff(p),
                reserves=[],
            )
            for p, name in enumerate(names)
        ]
        for pool, (p, column, value, places) in enumerate(self.applications.reserves, len(names)):
            inside, cutoff = int(self._in_pool[pool]), self._cutoff(pool)
            programs[p].reserves.append(
                ProgramReserve(
                    column=column, value=value, places=places, admitted=inside, cutoff=cutoff
                )
            )
        return programs

    @cached_property
    def _reserves_used(self) -> tuple[Ints, Ints]:
        """The reserved places that are taken, by pool and by program."""
        market = self.applications.market
        used = np.minimum(self._in_pool, market.reserved)
        return used, np.bincount(market.program, used).astype(np.intp)

    def choices(self, who: int) -> list[Choice]:
        """One person's applications, down to the one that succeeded."""
        if not self.present[who]:
            return []
        applications, market = self.applications, self.applications.market
        start, end = np.searchsorted(market.person, [who, who + 1])
        (by_pool, by_program), choices = self._reserves_used, []
        for at in range(start, end if self.held[who] == NONE else self.held[who] + 1):
            pool, program = market.pool[at], market.applied_to[at]
            reserve = pool - len(applications.programs)
            choices.append(
                Choice(
                    program=applications.programs[program],
                    rank=int(applications.rank[at]),
                    admitted=bool(at == self.held[who]),
                    score=float(applications.score[at]) + 0.0,
                    cutoff=self._cutoff(pool),
                    by_lot=bool(self._by_lot[at]),
                    places=int(market.places[program]),
                    reserved_by=applications.reserves[reserve].column if reserve >= 0 else None,
                    reserved_for_others=int(by_program[program] - by_pool[pool]),
                )
            )
        return choices
