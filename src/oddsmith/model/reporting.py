"""A model's report."""

from collections.abc import Callable
from typing import Any

from oddsmith.errors import OddsmithError
from oddsmith.files import PathLike, atomic_path
from oddsmith.model.picturing import Picturing
lazy from oddsmith.evaluation.results import Performance
lazy from oddsmith.present.reports import writer_for
lazy from oddsmith.present.reports.contents import Study, describe
lazy from oddsmith.present.reports.gallery import wanted_pictures
lazy from oddsmith.progress import task
lazy from oddsmith.tables import Data


class Reporting(Picturing):
    def report(
        self,
        path: PathLike,
        *,
        validation: Performance | None = None,
        test: Data | Performance | None = None,
        title: str | None = None,
    ) -> None:
        """Write the study as .html, .docx or .xlsx: its data, odds ratios, performance, pictures and method.

        `validation` is a result of `validate`; without one, the model is cross-validated here.
        `test` is new rows, or the result of `evaluate` on them.
        """
        write, inputs = writer_for(path), self.sources
        if validation is not None and not (isinstance(validation, Performance) and validation.resampling):
            raise OddsmithError("validation takes a result of validate(). Pass new rows as test=.")
        if test is not None and not isinstance(test, Performance):
            inputs += self._open(test, {}).paths
        with atomic_path(path, inputs=inputs) as temporary, task("Writing the report"):
            tested = None if test is None else self._performance(test)
            if tested is not None and tested.basis != "new":
                raise OddsmithError(f"test takes new rows, not {tested.label}. Pass a validation as validation=.")
            write(describe(self._study(validation, tested), title), temporary)

    def _study(self, validation: Performance | None, test: Performance | None) -> Study:
        gaps = []

        def attempt[T](what: str, work: Callable[..., T], /, *arguments: Any, **options: Any) -> T | None:
            try:
                return work(*arguments, **options)
            except OddsmithError as error:
                gaps.append(f"This report has no {what}. {error}")
                return None

        estimate = self._complete()
        threshold = given.threshold if (given := test or validation) else None
        validation = validation or attempt("validated performance", self.validate, threshold=threshold)
        scored = estimate.family != "conditional"
        training = self.evaluate(threshold=threshold) if scored and self._rows_at_hand is not None else None
        pictures = [
            wanted.image(figure)
            for wanted in wanted_pictures(estimate, test or validation or training)
            if (scored or wanted.kind in ("odds", "path"))
            and (figure := attempt(f"{wanted.kind} plot", self.plot, wanted.kind, **wanted.options))
        ]
        return Study(
            estimate=estimate,
            sources=self.sources,
            coefficients=self.coefficients(),
            paper_table=attempt("unadjusted odds ratios", self.paper_table),
            training=training,
            validation=validation,
            test=test,
            pictures=pictures,
            gaps=gaps,
        )
