"""A table's preparation, which gives each learner the columns in the form that suits it."""

from __future__ import annotations

import functools
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...plugin import Array, Problem, State
from ...plugin._features import PartitionedViews, Views
from ..columns import Columns, Typed
from ..schema import Schema
from .assembly import Part, as_dense, as_frame, as_sparse, dense
from .calendar import calendar_parts
from .categories import MOST_LEVELS, Categories
from .census import Census
from .passes import summarised
from .scaling import Scaling
from .spread import Moments
from .summary import Summary
from .target_means import HeldOut, TargetColumns, fit_means, fold_sums, folds_of, numeric_targets
from .text import Text

_MOST_DENSE_CELLS = 25_000_000  # 200 MB
_SPARSE = frozenset({"sparse"})


@dataclass(eq=False)
class Preparation:
    """What was learned from the training rows. Its fields, and its parts', are keys in model files."""

    schema: Schema
    scaling: Scaling
    categories: list[Categories]
    texts: list[Text]
    with_calendar: list[int]
    with_clock: list[int]
    """Both are positions among the numbers."""
    is_sparse: bool = False
    """Whether the features are sparse by nature, as words are."""
    is_huge: bool = False
    """Whether the categories' 0/1 columns would have filled too much of a dense matrix."""
    summary: Summary | None = None
    """Older files have none."""

    @classmethod
    def fit(
        cls,
        columns: Typed,
        weight: Array | None,
        problem: Callable[[], Problem],
        *,
        for_dense: bool,
        marks_all: bool = False,
    ) -> tuple[Preparation, Views]:
        """The preparation, and the training rows under it. `problem` gives their encoded targets."""
        key = for_dense and bool(columns.schema.texts), marks_all or columns.schema.is_sparse
        if key not in (made := _made_of(columns)):
            self = cls._from_features(
                columns if weight is None or weight.all() else columns[weight > 0], *key
            )
            made[key] = self, self._views(columns, *self._fit_means(columns, weight, problem))
        return made[key]  # type: ignore[no-any-return]

    def views(self, columns: Typed) -> Views:
        if self not in (made := _made_of(columns)):
            made[self] = self._views(columns, {})
        return made[self]  # type: ignore[no-any-return]

    @property
    def dense_width(self) -> int:
        """Roughly how many numbers a prepared row holds."""
        return 1 if self.is_sparse else len(self.scaling.fill) + sum(len(c.marked) for c in self.categories)

    @property
    def levels(self) -> dict[str, Array]:
        """Of each column of categories."""
        return {each.name: each.levels for each in self.categories}

    def to_state(self) -> State:
        # Model files hold lists, and arrays of objects, item by item, which is slow for thousands of names.
        categories = [vars(each) | {"levels": each.levels.astype(str)} for each in self.categories]
        parts = {
            "schema": self.schema.to_state(),
            "scaling": self.scaling._asdict(),
            "categories": categories,
            "summary": self.summary and self.summary.to_state(),
        }
        return vars(self) | parts | {"texts": list(map(vars, self.texts))}

    @classmethod
    def from_state(cls, state: State) -> Preparation:
        categories = [each | {"levels": each["levels"].astype(object)} for each in state["categories"]]
        parts: State = {
            "schema": Schema.from_state(state["schema"]),
            "scaling": Scaling(**state["scaling"]),
            "categories": [Categories(**each) for each in categories],
            "texts": [Text(**each) for each in state["texts"]],
        }
        if saved := state.get("summary"):
            levels = [each["levels"] for each in categories]
            parts["summary"] = Summary.from_state(saved, parts["schema"], levels)
        return cls(**state | parts)

    @classmethod
    def _from_features(cls, columns: Typed, for_dense: bool, marks_all: bool) -> Preparation:
        schema, census = columns.schema, Census.of(columns)
        scaling = Scaling.fit(
            census.numbers,
            lambda limits: summarised(columns, functools.partial(_moments_within, limits), Moments.merged),
        )
        categories = []
        for name, tally in zip(schema.categories, census.categories, strict=True):
            categories.append(Categories.fit(name, tally, marks_all=marks_all))
            if tally.counts.sum() < len(columns):
                warnings.warn(
                    f"column {name!r} has too many categories for a table in partitions, so only about the "
                    f"{len(tally.counts):,} commonest count; if it holds ids, leave it out",
                    stacklevel=2,
                )
        texts = [
            Text.fit(*each, for_dense=for_dense) for each in zip(schema.texts, census.texts, strict=True)
        ]
        n_marks = sum(len(each.marked) for each in categories)
        is_huge = n_marks * len(columns) > _MOST_DENSE_CELLS and n_marks > 2 * len(schema.features)
        is_sparse = schema.is_sparse or any(each.is_wordy for each in texts)
        if wild := dict.fromkeys(itertools.compress(schema.sources, scaling.is_clipped)):
            others = f" and {len(wild) - 1:,} more have" if len(wild) > 1 else " has"
            warnings.warn(
                f"column {next(iter(wild))!r}{others} values far beyond the rest, which are clipped for "
                "learners that need a scale; if they stand for gaps, leave those cells empty",
                stacklevel=2,
            )
        with_calendar = [len(schema.numbers) + j for j in range(len(schema.dates))]
        summary = Summary.of(schema, census)
        return cls(
            schema, scaling, categories, texts, with_calendar, census.with_clock, is_sparse, is_huge, summary
        )

    def _fit_means(
        self, columns: Typed, weight: Array | None, problem: Callable[[], Problem]
    ) -> tuple[dict[str, Array], Array | None]:
        """Set the means that later rows get. Give each column's tables for the folds, and each row's fold."""
        parts: list[Categories | Text] = [*self.categories, *self.texts]
        if not (parts := [each for each in parts if each.needs_means]):
            return {}, None
        folds, encoded, tables = folds_of(len(columns)), problem(), {}
        add_up = functools.partial(self._fold_sums, TargetColumns(encoded))
        sums = summarised(columns, add_up, _added, numeric_targets(encoded), weight, folds)
        for each, own in zip(parts, sums, strict=True):
            each.means, tables[each.name] = fit_means(own, weight, folds)
        return tables, folds

    def _fold_sums(
        self, to_columns: TargetColumns, columns: Columns, y: Any, weight: Array | None, folds: Array
    ) -> list[Any]:
        marks = (each.marks(cells) for each, cells in self._with_cells(columns) if each.needs_means)
        targets = to_columns(y)
        return [fold_sums(each, targets, weight, folds) for each in marks]

    def _with_cells(self, columns: Columns) -> Iterator[tuple[Categories | Text, Any]]:
        return zip([*self.categories, *self.texts], [*columns.categories, *columns.texts], strict=True)

    def _views(self, columns: Typed, tables: dict[str, Array], folds: Array | None = None) -> Views:
        # It goes by all the rows, so that every partition's view has the same form.
        is_huge = self.is_huge and len(columns) * self.dense_width > _MOST_DENSE_CELLS
        make, per_row = functools.partial(self._views_here, is_huge, tables), [] if folds is None else [folds]
        if isinstance(columns, Columns):
            return make(columns, *per_row)
        return PartitionedViews(columns.transformed(make, *per_row))

    def _views_here(self, is_huge: bool, tables: dict[str, Array], columns: Columns, *folds: Array) -> Views:
        columns = replace(columns, prepared={})  # a circle of references would keep every matrix alive
        held_out = {name: HeldOut(own, *folds) for name, own in tables.items()}
        matrix = functools.cache(functools.partial(self._matrix, columns, held_out))

        return Views(len(columns), lambda takes: matrix(self.form_for(takes, is_huge=is_huge)))

    def _matrix(self, columns: Columns, held_out: dict[str, HeldOut], takes: frozenset[str]) -> Any:
        parts, native = self.parts(columns, held_out, takes)
        if native:
            return as_frame([*native.values(), *parts], self.ranks(native))
        return (as_sparse if takes == _SPARSE else as_dense)(parts, len(columns))

    def form_for(self, takes: frozenset[str], *, is_huge: bool = False) -> frozenset[str]:
        """Learners whose demands come to the same share one matrix."""
        if takes & {"gaps", "any_scale"}:  # their dense form has other numbers than those they were fitted on
            is_huge = self.is_huge
        is_sparse = self.is_sparse or (is_huge and "categories" not in takes)
        return _SPARSE if is_sparse and "dense" not in takes else takes - {"dense"}

    def ranks(self, native: Iterable[str]) -> list[int]:
        """A frame has its categories and numbers in the file's order, as one of the user's own would."""
        place = {name: position for position, name in enumerate(self.schema.order)}
        return [place[name] for name in [*native, *self.schema.sources]]

    def parts(
        self, columns: Columns, held_out: dict[str, HeldOut], takes: frozenset[str]
    ) -> tuple[list[Part], dict[str, Part]]:
        """The blocks of numbers, and the categories that stay as they are. The columns may be traced."""
        numbers, gappy = columns.numbers, self.scaling.gappy
        parts: list[Part] = [lambda rows: self.scaling.apply(numbers[rows], takes)]
        if len(gappy) and "gaps" not in takes:  # that a value is missing often says something
            parts.append(lambda rows: np.isnan(dense(numbers[rows][:, gappy])).astype(float))
        if self.scaling.is_clipped.any() and "any_scale" not in takes and not self.schema.is_sparse:
            parts.append(lambda rows: self.scaling.wild_marks(numbers[rows]))  # and so does a code for it
        as_waves = not takes >= {"gaps", "any_scale"}
        parts += calendar_parts(numbers, self.with_calendar, self.with_clock, as_waves=as_waves)
        native = {}
        for each, cells in self._with_cells(columns):
            if isinstance(each, Text):
                parts += each.parts(cells, held_out.get(each.name), with_marks=takes == _SPARSE)
            elif "categories" in takes and len(each.levels) <= MOST_LEVELS:
                native[each.name] = each.as_they_are(cells)
            else:
                parts += each.parts(cells, held_out.get(each.name), with_marks="categories" not in takes)
        return parts, native


def _made_of(columns: Typed) -> dict[Any, Any]:
    """Nothing is kept with partitions: Dask could neither count it nor spill it."""
    return columns.prepared if isinstance(columns, Columns) else {}


def _moments_within(limits: tuple[Array, Array], columns: Columns) -> Moments:
    return Moments.of(columns.numbers, limits)


def _added(parts: list[list[Any]]) -> list[Any]:
    return [sum(each) for each in zip(*parts, strict=True)]
