"""Why this score: a row's log odds as those of the average row plus a contribution from each term."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.formulas import contributions
from oddsmith.inference.prediction import Prediction, input_columns, labels_of
from oddsmith.records import Floats, Integers
from oddsmith.tables import UNSEEN, Batch, Factor, Label, decode
from oddsmith.tables.cells import as_text
from oddsmith.tables.spelling import label_text
from oddsmith.tables.terminal import quoted

REASONS = 3


class Explainer:
    """A multinomial model's log odds are of one class against another: `classes`, or each row's likeliest two."""

    def __init__(self, estimate: Estimate, reasons: int = REASONS, classes: Sequence[Label] | None = None) -> None:
        if not isinstance(reasons, int | np.integer) or reasons < 0:
            raise OddsmithError(f"reasons must be a whole number from 0 up, not {reasons!r}.")
        self._estimate = estimate
        self._pair = None if classes is None else _class_pair(estimate, classes)
        # Each term's label, with the raw columns that it reads.
        self._terms = [(term.label, term.columns) for term in estimate.blueprint.terms]
        if offset := estimate.roles.offset:
            self._terms.append((f"offset({offset.name})", (offset.name,)))
        self._groups = _linked_terms([columns for _, columns in self._terms])
        self._reasons = min(reasons, len(self._groups))

    @property
    def width(self) -> int:
        """About how many numbers a row takes while it is explained."""
        return len(self._terms) * (len(self._estimate.intercepts) + 2) + 4 * self._reasons

    def explain(self, batch: Batch, prediction: Prediction) -> pl.DataFrame:
        estimate, unscored = self._estimate, np.isnan(prediction.log_odds[0])
        addends = self._addends(batch)
        columns = []
        if estimate.family == "multinomial":
            first, second = self._pair_of_rows(prediction)
            rows = np.arange(batch.height)
            addends = addends[:, first, rows] - addends[:, second, rows]
            for name, chosen in (("class", first), ("against", second)):
                columns.append(labels_of(estimate, pl.Series(chosen).scatter(rows[unscored], None)).alias(name))
        else:
            addends = addends[:, 0]
        addends[:, unscored] = np.nan
        names = ["baseline", *(f"contribution_{label}" for label, _ in self._terms), "log_odds"]
        figures = [*addends, sum(addends[1:], addends[0])]
        columns += [pl.Series(name, values, nan_to_null=True) for name, values in zip(names, figures, strict=True)]
        return pl.DataFrame(columns + self._strongest(batch, np.nan_to_num(addends[1:])))

    def _addends(self, batch: Batch) -> Floats:
        """The baseline and then each term's contribution, by linear predictor and row."""
        estimate = self._estimate
        frame = decode(batch, input_columns(estimate))
        shares = contributions(estimate.blueprint, frame, estimate.slopes, estimate.means).values.transpose(1, 2, 0)
        addends = np.empty((1 + len(self._terms), len(estimate.intercepts), batch.height))
        addends[0] = (estimate.intercepts + estimate.means @ estimate.slopes)[:, None]
        addends[1 : 1 + len(shares)] = shares
        if offset := estimate.roles.offset:
            addends[-1] = frame.get_column(offset.name).to_numpy()
        return addends

    def _pair_of_rows(self, prediction: Prediction) -> tuple[Integers, Integers]:
        if self._pair is not None:
            rows = prediction.log_odds.shape[1]
            return np.full(rows, self._pair[0]), np.full(rows, self._pair[1])
        ranked = np.argsort(-prediction.log_odds, axis=0, kind="stable")
        return ranked[0], ranked[1]

    def _strongest(self, batch: Batch, shares: Floats) -> list[pl.Series]:
        """The largest contributions of linked terms in words, whichever way they push. One of zero is no reason."""
        if not self._reasons:
            return []
        totals = np.array([shares[terms].sum(axis=0) for terms, _ in self._groups])
        reasons = []
        for rank, groups in enumerate(np.argsort(-np.abs(totals), axis=0, kind="stable")[: self._reasons], start=1):
            sizes = totals[groups, np.arange(batch.height)]
            words = pl.Series(f"reason_{rank}", dtype=pl.String).clear(batch.height)
            for group in np.unique(groups[sizes != 0]):
                rows = np.flatnonzero((groups == group) & (sizes != 0))
                words.scatter(rows, _in_words(self._groups[group][1], batch, rows, sizes[rows]))
            reasons.append(words)
        return reasons


def _linked_terms(columns_of_terms: Sequence[Sequence[str]]) -> list[tuple[list[int], list[str]]]:
    """Groups of terms that share columns, each with those columns.

    How such terms divide their sum depends on reference levels and units, so only the sum is a reason.
    """
    group_of: dict[str, int] = {}
    for term, columns in enumerate(columns_of_terms):
        if joined := {group_of[name] for name in columns if name in group_of}:
            group_of = {name: term if group in joined else group for name, group in group_of.items()}
        group_of |= dict.fromkeys(columns, term)
    groups: dict[int, tuple[list[int], list[str]]] = {group: ([], []) for group in group_of.values()}
    for name, group in group_of.items():
        groups[group][1].append(name)
    for term, columns in enumerate(columns_of_terms):
        groups[group_of[columns[0]]][0].append(term)
    return list(groups.values())


def _in_words(columns: Sequence[str], batch: Batch, rows: Integers, sizes: Floats) -> pl.Series:
    """Such as "age = 71, sex = m (+0.52)"."""
    texts = {name: as_text(batch.columns[name].gather(rows)).fill_null("").replace("", "missing") for name in columns}
    cells = pl.select(pl.concat_str([f"{name} = " + text for name, text in texts.items()], separator=", ")).to_series()
    sign = pl.Series([" (-", " (+"]).gather((sizes > 0).astype(np.uint32))
    return cells + sign + pl.Series(np.abs(sizes)).round_sig_figs(3).cast(pl.String) + ")"


def _class_pair(estimate: Estimate, classes: Sequence[Label]) -> tuple[int, int]:
    target = estimate.target.column
    if estimate.family != "multinomial" or not isinstance(target, Factor):
        raise OddsmithError(f"This {estimate.family} model has one log odds per row. Leave classes out.")
    codes = [target.code(label_text(label)) for label in classes] if isinstance(classes, list | tuple) else []
    if len(codes) != 2 or codes[0] == codes[1] or UNSEEN in codes:
        raise OddsmithError(f"classes must be two of {', '.join(map(quoted, target.levels))}, not {classes!r}.")
    return codes[0], codes[1]
