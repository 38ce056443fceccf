"""How quickly each solver nears the optimum, all on the same likelihood."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from oddsmith.engines import InMemory
from oddsmith.families import Binary, Block
from oddsmith.lab.repeats import band, repeat, split, summarise
from oddsmith.lab.results import Study
from oddsmith.lab.simulator import TARGET, simulate
from oddsmith.matrices import Dense
from oddsmith.present.plots.style import figure_of, legend, panels
from oddsmith.records import Floats
from oddsmith.solvers import Budget, GradientAscent, Likelihood, Solution, StochasticAscent
from oddsmith.solvers.choice import minimise_by
from oddsmith.solvers.gradient import fixed_steps
from oddsmith.solvers.objective import Hessian, Point, Watcher
from oddsmith.solvers.stochastic import stochastic_ascent

PASSES = 150
ARRIVED = 1e-6  # a distance between weights; less counts as this

type _Solver = Callable[[Likelihood, Watcher, int], Solution]


def _named(name: str) -> _Solver:
    return lambda likelihood, watch, _: minimise_by(name, likelihood, Budget(relative=1e-20, watch=watch))


# Each pass gives one point: the start, then a step or an epoch.
_FIXED, _STOCHASTIC = GradientAscent(step=1e-3, steps=PASSES - 1), StochasticAscent(start=0, epochs=PASSES - 1)
_SOLVERS: dict[str, _Solver] = {
    "Newton": _named("newton"),
    "L-BFGS": _named("lbfgs"),
    "adaptive gradient": _named("gradient"),
    "fixed-step gradient": lambda likelihood, watch, _: fixed_steps(likelihood, likelihood.size, _FIXED, watch),
    "stochastic": lambda likelihood, watch, seed: stochastic_ascent(likelihood, _STOCHASTIC, seed, watch),
}


@dataclass(frozen=True)
class _Counted(Likelihood):
    """Lists every pass, so that the trials of a line search count too."""

    passes: list[Floats] = field(default_factory=list)

    def at(self, parameters: Floats, hessian: Hessian | None = None) -> Point:
        self.passes.append(parameters)
        return super().at(parameters, hessian)


def run(draws: int, seed: int) -> Study:
    population = simulate(seed=seed).population
    records: list[dict[str, object]] = []
    for number, draw in enumerate(repeat(draws, seed)):
        train, _ = split(population, 1000, draw)
        X = np.column_stack([np.ones(train.height), train.drop(TARGET).to_numpy()])
        likelihood = Likelihood(InMemory(Block(Dense(X), train[TARGET].to_numpy())), Binary(), intercept=True)
        optimum = minimise_by("newton", likelihood, Budget(relative=1e-20)).parameters
        # Loading the compiled loop is no part of a solver's time.
        stochastic_ascent(likelihood, StochasticAscent(epochs=1), seed, None)
        for name, solver in _SOLVERS.items():
            records += ({"solver": name} | each for each in _follow(solver, likelihood, optimum, seed + number))
    # Distances span many powers of ten, so their means are geometric.
    table = summarise(records, ["solver", "passes"]).with_columns(pl.col("^distance.*$").exp() * ARRIVED)
    curves = [_until_arrival(curve) for curve in table.partition_by("solver")]
    with panels(2, sharey=True) as (left, right):
        for index, curve in enumerate(curves):
            band(left, curve, "passes", "distance", curve["solver"][0], index, marker="")
            band(right, curve, "milliseconds", "distance", curve["solver"][0], index, marker="")
        left.set(xscale="log", yscale="log", xlabel="Passes over the rows", ylabel="Distance from the optimal weights")
        right.set(xscale="log", xlabel="Time (ms)")
        legend(right, loc="center left", bbox_to_anchor=(1, 0.5))
    finding = f"To come within {ARRIVED:g} of the optimal weights in every draw: {'; '.join(map(_outcome, curves))}."
    return Study("solvers", pl.concat(curves), figure_of(left), finding)


def _follow(solver: _Solver, likelihood: Likelihood, optimum: Floats, seed: int) -> Iterator[dict[str, float]]:
    """The time taken and the log of the distance left after each number of passes."""
    counted = _Counted(likelihood.engine, likelihood.family, likelihood.intercept)
    reached: dict[int, tuple[float, Floats]] = {}
    began = time.perf_counter()

    def note(parameters: Floats) -> None:
        reached[len(counted.passes)] = time.perf_counter() - began, parameters

    note(solver(counted, lambda point: note(point.parameters), seed).parameters)
    seconds, weights = reached[1]
    for passes in range(1, PASSES + 1):
        seconds, weights = reached.get(passes, (seconds, weights))
        distance = max(float(np.linalg.norm(weights - optimum)), ARRIVED)
        yield {"passes": passes, "distance": np.log(distance / ARRIVED), "milliseconds": 1000 * seconds}


def _until_arrival(curve: pl.DataFrame) -> pl.DataFrame:
    return curve.head(int((curve["distance"] > ARRIVED).sum()) + 1)


def _outcome(curve: pl.DataFrame) -> str:
    last = curve.row(-1, named=True)
    effort = f"{last['passes']} passes ({last['milliseconds']:.1f} ms)"
    if last["distance"] > ARRIVED:
        return f"{last['solver']} is still {last['distance']:.2g} away after {effort}"
    return f"{last['solver']} takes {effort}"
