"""The studies by name. Listing them loads none."""

from collections.abc import Callable
from typing import NamedTuple

from oddsmith.errors import OddsmithError
lazy from oddsmith.lab import difficulty, distribution, generative, prior, solvers, tolerance, watermelon
lazy from oddsmith.lab.results import Study
lazy from oddsmith.lab.simulator import require_whole

MOST_DRAWS = 10_000


class Entry(NamedTuple):
    shows: str
    draws: int
    run: Callable[[int, int], Study]
    """From the number of draws and the seed."""


STUDIES = {
    "distribution": Entry(
        "the logistic distribution for several locations and scales", 2, lambda *_: distribution.run()
    ),
    "tolerance": Entry(
        "accuracy and time against gradient ascent's stopping threshold", 10, lambda *a: tolerance.run(*a)
    ),
    "variance": Entry("accuracy against the spread within classes", 20, lambda *a: difficulty.variance(*a)),
    "distance": Entry(
        "accuracy against the distance between the classes' means", 20, lambda *a: difficulty.distance(*a)
    ),
    "prior": Entry("maximum likelihood against MAP, on few and on many rows", 25, lambda *a: prior.run(*a)),
    "generative": Entry("naive Bayes against logistic regression as rows grow", 20, lambda *a: generative.run(*a)),
    "solvers": Entry("each solver's distance from the optimum, by passes and by time", 10, lambda *a: solvers.run(*a)),
    "watermelon": Entry("what the tutorials' accuracy on 17 melons is worth", 10, lambda *a: watermelon.run(*a)),
}


def study(name: str, *, draws: int | None = None, seed: int = 0) -> Study:
    """Run one of `STUDIES`. More `draws` narrow its error bands, and another `seed` gives other classes and rows."""
    if not isinstance(name, str) or name not in STUDIES:
        raise OddsmithError(f"There is no study {name!r}. Choose from {', '.join(STUDIES)}.")
    entry = STUDIES[name]
    draws = entry.draws if draws is None else draws
    require_whole("draws", draws, 2, MOST_DRAWS)
    require_whole("seed", seed, 0, 2**64)
    return entry.run(draws, seed)
