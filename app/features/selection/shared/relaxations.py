"""What an `infeasible` problem offers: the smallest change of bounds that would work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.core.errors import Infeasible
from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.loosening import loosen
from app.core.types import Floats

_MOST_DESCRIBED = 6


@contextmanager
def offering_relaxation(
    constraints: Constraints,
    *,
    whole: bool,
    keep_parity: bool = False,
    misses: Callable[[Constraints], Floats | None] = lambda _: None,
) -> Iterator[None]:
    """Adds `relaxation` to an Infeasible that is raised inside. The options are `loosen`'s."""
    try:
        yield
    except Infeasible as error:
        found = loosen(constraints, whole=whole, keep_parity=keep_parity, misses=misses)
        relaxation, advice = None, "No change of bounds was found that would work."
        if found and found.changes:
            relaxation = [
                {"constraint": name, "bound": bound, "from": before, "to": after}
                for name, bound, before, after in found.changes
            ]
            steps = [
                f"{name} {bound} from {before:.15g} to {after:.15g}"
                for name, bound, before, after in found.changes[:_MOST_DESCRIBED]
            ]
            if (more := len(relaxation) - len(steps)) > 0:
                steps.append(f"and {more:,} more in `relaxation`")
            which = "The smallest change that works" if found.smallest else "One change that works"
            advice = f"{which}: {', '.join(steps)}."
        members = error.members | {"relaxation": relaxation}
        raise Infeasible(f"{error.detail} {advice}", pointer=error.pointer, **members) from None
