"""One variable of a model: a column or an expression, with what was learnt about it from the fitted rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mislogit._types import Floats
from mislogit.data.column import Column, Kind, listing
from mislogit.data.expression import Evaluated, Expression
from mislogit.data.frame import Frame
from mislogit.data.rows import Rows
from mislogit.data.text import check_levels, recode, require_numbers
from mislogit.errors import InputError

MAX_EXPANDED_COLUMNS = 100_000
_MAX_CONTRAST_LEVELS = 5_000  # any coding but dummies is a dense square matrix


@dataclass(slots=True)
class Variable:
    """A variable is "reduced" where it drops one column, because the intercept or another term spans it."""

    name: str
    source: str | Expression
    kind: Kind = "number"
    spans_intercept: bool = False
    fields: tuple[str, ...] = ()  # of a term with several columns
    levels: Sequence[Any] = ()
    base: int = 0  # the reference level
    contrasts: tuple[list[str], Floats] | None = None  # the reduced names and coding, unless dummies

    @property
    def inputs(self) -> Iterable[str]:
        return (self.source,) if isinstance(self.source, str) else self.source.columns.values()

    def evaluate(self, inputs: Mapping[str, Column], frame: Frame, rows: Rows, fitting: bool) -> Evaluated:
        if isinstance(self.source, str):
            return Evaluated([inputs[self.source]])
        if not self.source.is_rowwise:
            raise InputError(
                f"The term {self.name!r} depends on other rows, so new rows would not be coded as the fitted "
                "ones were. Refit with center(), scale() or fixed numbers in its place."
            )
        evaluated = self.source.evaluate(inputs, frame, rows)
        for column in evaluated.columns:
            rows.screen(column)
        if fitting:
            self.source.probe(evaluated, inputs, frame, rows)
        return evaluated

    def width(self, reduced: bool) -> int:
        if reduced and self.contrasts:
            return len(self.contrasts[0])
        return (len(self.levels) or len(self.fields) or 1) - reduced

    def names(self, reduced: bool) -> list[str]:
        if reduced and self.contrasts:
            return self.contrasts[0]
        if reduced and self.levels:
            return [f"{self.name}[T.{level}]" for k, level in enumerate(self.levels) if k != self.base]
        return [f"{self.name}[{field}]" for field in self.levels or self.fields[reduced:]] or [self.name]

    def learn(self, evaluated: Evaluated, rows: Rows) -> list[Column]:
        """Fix the kind, levels and coding from the fitted rows, and return those rows' columns."""
        column = evaluated.columns[0]
        declared = self.kind == "factor" or (evaluated.spans_intercept and not evaluated.fields)
        if not declared and not column.has_levels:
            self.kind, self.fields, self.spans_intercept = (
                column.kind,
                evaluated.fields,
                evaluated.spans_intercept,
            )
            return evaluated.columns
        column = column.as_factor()
        if declared:
            column.kind = "factor"
        if len(column.levels) > MAX_EXPANDED_COLUMNS:
            raise InputError(
                f"{column.label} has {len(column.levels):,} levels, past the limit of "
                f"{MAX_EXPANDED_COLUMNS:,} dummies. Leave it out if it is an identifier, convert it if it "
                "holds numbers, or pool levels."
            )
        check_levels(column, rows, self.source if isinstance(self.source, str) else None)
        self.kind, self.levels, self.spans_intercept = "factor", list(column.levels), True
        if evaluated.levels is not None:
            present = set(column.levels)
            self.levels = [level for level in dict.fromkeys(evaluated.levels) if level in present]
            column = recode(column, self.levels, rows, "is not in levels=")
        if len(self.levels) == 1:
            raise InputError(
                f"{column.label} is constant: its only level is {self.levels[0]!r}. Leave it out."
                + rows.losses()
            )
        if evaluated.contrasts is not None:
            try:
                self._set_contrasts(evaluated.contrasts)
            except (ValueError, TypeError) as error:
                raise InputError(
                    f"The contrasts of {column.label} do not suit its levels, {listing(self.levels)}: {error}"
                ) from error
        return [column]

    def _set_contrasts(self, contrasts: Any) -> None:
        from formulaic.transforms.contrasts import Contrasts, CustomContrasts, TreatmentContrasts

        if isinstance(contrasts, type):
            contrasts = contrasts()
        if not isinstance(contrasts, Contrasts):
            contrasts = CustomContrasts(contrasts)
        if isinstance(contrasts, TreatmentContrasts):
            kept = set(contrasts.get_coding_column_names(self.levels))
            self.base = next(k for k, level in enumerate(self.levels) if level not in kept)
            return
        if len(self.levels) > _MAX_CONTRAST_LEVELS:
            raise ValueError(f"past the limit of {_MAX_CONTRAST_LEVELS:,} levels, use treatment coding.")
        coding, pattern = contrasts.get_coding_matrix(self.levels), contrasts.get_factor_format(self.levels)
        names = [pattern.format(name=self.name, field=field) for field in coding.columns]
        self.contrasts = names, coding.to_numpy(np.float64)

    def replay(self, evaluated: Evaluated, rows: Rows) -> list[Column]:
        """The columns of new rows, coded as the fitted rows were."""
        column = evaluated.columns[0]
        if self.levels:
            return [recode(column.as_factor(), self.levels, rows, "the model has not seen")]
        if rows.count and column.kind != self.kind:
            advice = f"Convert it to {self.kind}s, which it held when the model was fitted."
            require_numbers(column, rows, advice)
            raise InputError(f"{column.label} holds {column.kind}s. {advice}")
        if evaluated.fields != self.fields:
            raise InputError(f"{column.label} gives other columns for the new rows than for the fitted ones.")
        return evaluated.columns
