"""Turns typed columns into a matrix for each learner, by what the learner takes."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..plugin import Array, Problem, State, check_table_size
from ..plugin._features import Views
from .calendar import date_parts, time_parts
from .cells import Coded
from .columns import Columns
from .scaling import Scaling
from .schema import Schema
from .spelling import respellings
from .target_means import fit_means, target_columns
from .text import Vocabulary

_MOST_LEVELS = 255  # what histogram trees take
_COMMONEST_LEVELS = 50
_MOST_DENSE_CELLS = 25_000_000  # 200 MB
_FEW_TERMS = 100
_TOPICS = 32
_FEWEST_NOTED = 5
_CHUNK_CELLS = 2**19


@dataclass(eq=False)
class Preparation:
    """What was learned from the training rows. Its fields are keys in model files, and hold plain data."""

    schema: Schema
    scaling: Scaling
    levels: dict[str, list[str]] = field(default_factory=dict)
    vocabularies: dict[str, list[Vocabulary]] = field(default_factory=dict)
    with_calendar: list[str] = field(default_factory=list)
    with_clock: list[str] = field(default_factory=list)
    means: dict[str, Array] = field(default_factory=dict)
    """A row for each level of a column that has too many, or for each term of a text that must be dense."""
    commonest: dict[str, Array] = field(default_factory=dict)
    """Of too many levels, those that still get a 0/1 column."""
    topics: dict[str, Array] = field(default_factory=dict)
    """The directions in which a text's terms vary most."""
    is_sparse: bool = False
    """Whether the features are sparse by nature, as words are."""
    is_huge: bool = False
    """Whether 0/1 columns for the levels would fill too much memory in a dense matrix."""

    @classmethod
    def fit(
        cls, columns: Columns, weight: Array | None, problem: Callable[[], Problem], *, for_dense: bool
    ) -> tuple[Preparation, Views]:
        """The preparation, and the training rows under it. `problem` gives their encoded targets."""
        if for_dense not in columns.prepared:
            counted = columns if weight is None or weight.all() else columns[np.flatnonzero(weight)]
            self, held_out = cls._from_features(counted), {}
            targets = functools.cache(lambda: target_columns(problem()))
            for name, marks in self._to_condense(columns, for_dense):
                self.means[name], held_out[name] = fit_means(
                    marks, targets(), np.ones(len(columns)) if weight is None else weight
                )
            columns.prepared[for_dense] = self, self._views(columns, held_out)
        return columns.prepared[for_dense]  # type: ignore[no-any-return]

    def views(self, columns: Columns) -> Views:
        if self not in columns.prepared:
            columns.prepared[self] = self._views(columns, {})
        return columns.prepared[self]  # type: ignore[no-any-return]

    @property
    def dense_width(self) -> int:
        """Roughly how many numbers a prepared row holds."""
        if self.is_sparse:
            return 1
        return len(self.scaling.fill) + sum(
            len(self.commonest.get(name, own)) for name, own in self.levels.items()
        )

    def to_state(self) -> State:
        return vars(self) | {
            "schema": vars(self.schema),
            "scaling": self.scaling._asdict(),
            "vocabularies": {
                name: [each._asdict() for each in own] for name, own in self.vocabularies.items()
            },
        }

    @classmethod
    def from_state(cls, state: State) -> Preparation:
        vocabularies = {
            name: [Vocabulary(**each) for each in own] for name, own in state["vocabularies"].items()
        }
        parts: State = {
            "schema": Schema(**state["schema"]),
            "scaling": Scaling(**state["scaling"]),
            "vocabularies": vocabularies,
        }
        return cls(**state | parts)

    @classmethod
    def _from_features(cls, columns: Columns) -> Preparation:
        schema = columns.schema
        self = cls(schema, Scaling.fit(columns.numbers), with_calendar=schema.dates)
        self.with_clock = [name for name, days in self._moments(columns.numbers) if (days % 1 > 0).any()]
        for name, cells in zip(schema.categories, columns.categories, strict=True):
            order = np.argsort(np.array(cells.values, dtype=object))
            self.levels[name] = [cells.values[code] for code in order]
            if len(order) > _MOST_LEVELS and not schema.is_sparse:
                self.commonest[name] = np.argsort(-np.bincount(cells.codes)[order], kind="stable")[
                    :_COMMONEST_LEVELS
                ]
        for name, cells in zip(schema.texts, columns.texts, strict=True):
            self.vocabularies[name] = [Vocabulary.fit(sort, cells) for sort in ("phrases", "pieces")]
        n_terms = sum(len(each.terms) for own in self.vocabularies.values() for each in own)
        n_levels = sum(len(self.commonest.get(name, levels)) for name, levels in self.levels.items())
        self.is_sparse = schema.is_sparse or n_terms > _FEW_TERMS
        self.is_huge = n_levels * len(columns) > _MOST_DENSE_CELLS and n_levels > 2 * len(schema.features)
        names = [
            *schema.numbers,
            *schema.dates,
            *schema.times,
            *(n for n, width in schema.vectors.items() for _ in range(width)),
        ]
        if wild := list(
            dict.fromkeys(
                np.compress(np.isfinite(self.scaling.low) | np.isfinite(self.scaling.high), names).tolist()
            )
        ):
            others = f" and {len(wild) - 1:,} more have" if wild[1:] else " has"
            warnings.warn(
                f"column {wild[0]!r}{others} values far beyond the rest, which are clipped for learners that "
                "need a scale; if they stand for gaps, leave those cells empty",
                stacklevel=2,
            )
        return self

    def _to_condense(self, columns: Columns, for_dense: bool) -> Iterator[tuple[str, Any]]:
        for name, cells in zip(self.schema.categories, columns.categories, strict=True):
            if name in self.commonest:
                yield name, _one_hot(self._codes(name, cells), len(self.levels[name]))
        for name, cells in zip(self.schema.texts, columns.texts, strict=True):
            if for_dense and (terms := self._terms(name, cells)).shape[1] > _FEW_TERMS:
                from sklearn.utils.extmath import randomized_svd

                self.topics[name] = randomized_svd(terms[:20_000], _TOPICS, random_state=0)[2].T.astype(
                    np.float32
                )
                yield name, terms[cells.codes]

    def _views(self, columns: Columns, held_out: dict[str, Array]) -> Views:
        matrix = functools.cache(functools.partial(self._matrix, columns, held_out))

        def view(takes: frozenset[str]) -> Any:
            """Learners whose demands come to the same share one matrix."""
            is_sparse = self.is_sparse or (self.is_huge and "categories" not in takes)
            if is_sparse and "dense" not in takes:
                return matrix(frozenset({"sparse"}))
            return matrix(takes - {"dense"})

        return Views(len(columns), view)

    def _matrix(self, columns: Columns, held_out: dict[str, Array], takes: frozenset[str]) -> Any:
        parts = list(self._parts(columns, held_out, takes))
        if "categories" in takes and self.levels.keys() - self.commonest.keys():
            return self._frame(columns, parts)
        width = sum(part(slice(1)).shape[1] for _, part in parts)
        # A chunk at a time, so that no step between the columns and the matrix is ever whole in memory.
        step = max(256, _CHUNK_CELLS // (len(self.schema.features) if "sparse" in takes else max(width, 1)))
        chunks = [slice(start, start + step) for start in range(0, len(columns), step)]
        if "sparse" in takes:
            joined = sparse.vstack(
                [
                    sparse.hstack([sparse.csr_array(part(rows)) for _, part in parts], "csr")
                    for rows in chunks
                ],
                "csr",
            )
            # libsvm and liblinear take only 32-bit indices.
            joined.indices, joined.indptr = sparse.safely_cast_index_arrays(joined, np.int32)
            joined.sort_indices()
            return joined
        check_table_size(
            "the features as a dense matrix",
            len(columns),
            width,
            instead="choose a learner that takes sparse rows",
        )
        matrix = np.empty((len(columns), width))
        for rows in chunks:
            np.concatenate([_dense(part(rows)) for _, part in parts], axis=1, out=matrix[rows])
        return matrix

    def _frame(self, columns: Columns, parts: list[tuple[str, Callable[[slice], Any]]]) -> Any:
        """Categories as such, and the columns in the file's order."""
        found: list[tuple[str, Any]] = []
        for name, part in parts:
            if isinstance(values := part(slice(None)), pd.Categorical):
                found.append((name, values))
            else:
                names = [name] * values.shape[1] if name else self.schema.features[: len(self.schema.numbers)]
                found += zip([*names, *[""] * values.shape[1]], _dense(values).T, strict=False)
        place = {name: position for position, name in enumerate(self.schema.order)}
        found.sort(key=lambda pair: place.get(pair[0], len(place)))
        # The boosting libraries refuse many characters in a name.
        return pd.DataFrame(
            {f"x{position}": values for position, (_, values) in enumerate(found)}, copy=False
        )

    def _parts(
        self, columns: Columns, held_out: dict[str, Array], takes: frozenset[str]
    ) -> Iterator[tuple[str, Callable[[slice], Any]]]:
        """For each block of the matrix: the column that it comes from, and a function that gives its rows."""
        numbers, gappy, keeps_gaps = columns.numbers, self.scaling.gappy, "gaps" in takes
        yield (
            "",
            lambda rows: self.scaling.apply(
                numbers[rows], keeps_gaps=keeps_gaps, keeps_scale="any_scale" in takes
            ),
        )
        if len(gappy) and not keeps_gaps:  # that a value is missing often says something
            yield "", lambda rows: np.isnan(_dense(numbers[rows][:, gappy])).astype(float)
        as_waves = not takes >= {"gaps", "any_scale"}
        for name, days in self._moments(numbers):
            for parts_of, names in ((date_parts, self.with_calendar), (time_parts, self.with_clock)):
                if name in names:
                    yield name, _by_rows(functools.partial(parts_of, as_waves=as_waves), days)
        for name, cells in zip(self.schema.categories, columns.categories, strict=True):
            codes, levels = self._codes(name, cells), self.levels[name]
            if name in self.commonest:
                unseen = np.zeros((1, self.means[name].shape[1]))
                yield (
                    name,
                    (
                        held_out[name] if name in held_out else np.vstack([self.means[name], unseen])[codes]
                    ).__getitem__,
                )
                if "categories" not in takes:
                    common = pd.Index(self.commonest[name]).get_indexer(codes)
                    yield name, _by_rows(functools.partial(_one_hot, width=_COMMONEST_LEVELS), common)
            elif "categories" in takes and len(levels) <= _MOST_LEVELS:
                has_gap = levels[0] == ""
                values = pd.Categorical.from_codes(
                    np.maximum(codes - has_gap, -1), range(max(1, len(levels) - has_gap))
                )
                yield name, values.__getitem__
            else:
                yield name, _by_rows(functools.partial(_one_hot, width=len(levels)), codes)
        for name, cells in zip(self.schema.texts, columns.texts, strict=True):
            terms = self._terms(name, cells)
            if name in self.topics and "sparse" not in takes:
                yield (
                    name,
                    (
                        held_out[name] if name in held_out else (terms @ self.means[name])[cells.codes]
                    ).__getitem__,
                )
                terms = terms @ self.topics[name]
            yield name, _by_rows(terms.__getitem__, cells.codes)

    def _moments(self, numbers: Any) -> Iterator[tuple[str, Array]]:
        for position, name in enumerate([*self.schema.dates, *self.schema.times], len(self.schema.numbers)):
            yield name, _dense(numbers[:, [position]]).ravel()

    def _terms(self, name: str, cells: Coded) -> Any:
        """A row for each distinct text."""
        return sparse.hstack([each.transform(cells.values) for each in self.vocabularies[name]], "csr")

    def _codes(self, name: str, cells: Coded) -> Array:
        """Each row's position among the levels, or -1."""
        position = {level: code for code, level in enumerate(self.levels[name])}
        if unseen := set(cells.values) - position.keys():
            position |= {
                cell: position[level] for cell, level in respellings(unseen, self.levels[name]).items()
            }
        codes = cells.map(lambda cell: position.get(cell, -1), np.intp)
        if unseen and (cells.map(bool, bool) & (codes < 0)).sum() >= max(_FEWEST_NOTED, len(codes) // 2 + 1):
            note = (
                f"most cells of column {name!r} hold values that training never saw, which count for nothing"
            )
            warnings.warn(note, stacklevel=2)
        return codes


def _by_rows(function: Callable[[Array], Any], values: Array) -> Callable[[slice], Any]:
    return lambda rows: function(values[rows])


def _one_hot(codes: Array, width: int) -> Any:
    is_known = codes >= 0
    return sparse.csr_array(
        (np.ones(is_known.sum()), codes[is_known], np.append(0, is_known.cumsum())), (len(codes), width)
    )


def _dense(block: Any) -> Any:
    return block.toarray() if sparse.issparse(block) else block
