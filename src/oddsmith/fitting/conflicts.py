"""Options that contradict each other, or that a family cannot offer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from oddsmith.errors import OddsmithError

if TYPE_CHECKING:
    from oddsmith.fitting.options import Options


def refuse_conflicts(options: Options, family: str) -> None:
    """Call it before reading, with the family that was asked for, and again with the one that the labels chose."""
    for conflict in (*_between_options(options), *_with_family(options, family)):
        raise OddsmithError(conflict)


def _between_options(options: Options) -> Iterator[str]:
    method = f'method="{options.method}"'
    if options.penalized and options.method != "auto":
        yield f"{method} takes no penalty. Leave out either method, or l1 and l2."
    if options.penalty_factors and not options.penalized:
        yield "penalty_factors scale a penalty, but l1 and l2 are 0. Set one of them, or leave penalty_factors out."
    if options.flic and (options.penalized or options.method not in ("auto", "firth")):
        yield 'flic corrects the intercept of Firth\'s estimate. Use it with method="firth" or "auto", and no penalty.'
    if options.sampling_weights and (counts := "weights" if options.weights else options.trials and "trials"):
        yield f"{counts} and sampling_weights cannot be combined: one counts like rows, the other weights a survey."
    if options.trials and (label := "positive" if options.positive is not None else options.order and "order"):
        yield f"With trials the target counts successes and has no labels. Leave {label} out."
    if options.cov != "model":
        cov = f'cov="{options.cov}"'
        if other := "cluster" if options.cluster else options.sampling_weights and "sampling_weights":
            yield f"{other} brings sandwich errors of its own, which {cov} would replace. Leave cov out."
        if options.penalized or options.method == "generative":
            yield f"{cov} asks for standard errors, and a penalised or generative fit has none. Leave cov out."
    if options.method == "generative" and (options.solver != "auto" or options.trace):
        yield f"{method} is a closed form, with no solver and no trace. Leave them out."


def _with_family(options: Options, family: str) -> Iterator[str]:
    if family == "conditional" and not options.strata:
        yield 'family="conditional" compares rows within matched sets. Name their column in strata.'
    if options.strata and family != "conditional":
        yield 'strata belongs to family="conditional". Set that or, for errors that allow for groups, use cluster.'
    if family == "auto":
        if options.order:
            yield 'order needs a family: family="ordinal" for a scale, or "multinomial" to choose the reference class.'
        return
    unavailable = {
        "binary": (),
        "multinomial": ("trials", "offset", "flic"),
        "ordinal": ("trials", "flic"),
        "conditional": ("flic",),
    }[family]
    for name in unavailable:
        if getattr(options, name):
            yield f"{name} is not available for the {family} family. Leave it out, or fit a binary model."
