"""A stream's preparation: settled on its first rows, and the same for every row after them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from ...plugin import Array, State, Traced, check_table_size
from ...plugin._features import PartitionedViews, Views
from ..columns import Columns, Typed
from ..schema import Schema
from ..tokens import Tokens
from . import hashing
from .assembly import column_of
from .calendar import calendar_parts
from .interactions import Pair, column_pairs, products, read_pair

FIRST_ROWS = 1000
"""Those that settle what each column holds."""
DEFAULT_BITS, MOST_BITS = 18, 30
MOST_DENSE_BITS = 12
_MEASURED = 100  # values that give a column its origin and unit
_ORDINARY = 8  # units from the origin; the first rows may be a narrow part of the range
_LARGEST = 1e18  # so that a product of two fits single precision
_YEAR = 365.25
_HEEDED = frozenset({"any_scale", "dense", "duplicates"})


@dataclass(eq=False)
class HashedPreparation:
    """The numbers come first, and then any `2**bits` hashed columns. Its fields are keys in model files."""

    schema: Schema
    bits: int
    interactions: list[str]
    """As they were written."""
    pairs: list[Pair]
    origin: Array
    unit: Array
    gappy: Array
    """The numbers that have a column to mark their gaps."""
    with_clock: list[int]
    dense_width: int = 1
    """Roughly how many numbers a prepared row holds."""

    @classmethod
    def settle(
        cls,
        columns: Columns,
        bits: int = DEFAULT_BITS,
        interactions: Sequence[str] = (),
        *,
        for_dense: bool = False,
    ) -> HashedPreparation:
        if not isinstance(bits, Integral) or isinstance(bits, bool) or not 1 <= bits <= MOST_BITS:
            raise ValueError(f"bits takes a whole number from 1 to {MOST_BITS}, not {bits!r}")
        first, schema = columns[np.arange(min(len(columns), FIRST_ROWS))], columns.schema
        numbers, n_plain, tokens = first.numbers, len(schema.numbers), first.tokens
        origin, unit = _origins_and_units(numbers)
        dates = range(n_plain, n_plain + len(schema.dates))
        unit[dates] = np.maximum(unit[dates], _YEAR)  # a stream's first rows are often of one day
        with_clock = [j for j in dates if np.nan_to_num(column_of(numbers, j) % 1).any()]
        with_clock += range(dates.stop, dates.stop + len(schema.times))
        names = [
            *schema.features,
            *([tokens.space_names[n] for n in np.unique(tokens.spaces)] if tokens else ()),
        ]
        pairs = [read_pair(text, names) for text in interactions]
        self = cls(schema, int(bits), list(interactions), pairs, origin, unit, np.arange(0), with_clock)
        if not schema.is_sparse:  # in a sparse matrix, a mark that is never set costs nothing
            self.gappy = np.flatnonzero(np.isnan(numbers).any(axis=0) | self.hashes)
        if for_dense and self.hashes and bits > MOST_DENSE_BITS:
            raise ValueError(
                f"this learner takes no sparse rows, so it cannot have 2^{bits} hashed columns; "
                f"lower the bits to {MOST_DENSE_BITS} or fewer"
            )
        matrix = self.matrix(first[np.arange(min(len(first), _MEASURED))], frozenset({"duplicates"}))
        self.dense_width = max(1, matrix.shape[1] if for_dense else matrix.size // matrix.shape[0])
        return self

    def views(self, columns: Typed) -> Views:
        if not isinstance(columns, Columns):
            return PartitionedViews(columns.transformed(self.views))
        if self not in columns.prepared:
            apart = replace(columns, prepared={})  # a circle of references would keep every matrix alive
            matrix = functools.cache(functools.partial(self.matrix, apart))
            columns.prepared[self] = Views(len(columns), lambda takes: matrix(takes & _HEEDED))
        return columns.prepared[self]  # type: ignore[no-any-return]

    @property
    def levels(self) -> dict[str, Array]:
        """It hashes categories, and so keeps none."""
        return {}

    def to_state(self) -> State:
        return {each.name: getattr(self, each.name) for each in fields(self)} | {
            "schema": self.schema.to_state()
        }

    @classmethod
    def from_state(cls, state: State) -> HashedPreparation:
        parts: State = {"schema": Schema.from_state(state["schema"])}
        self = cls(**state | parts)
        if not 1 <= self.bits <= MOST_BITS:
            raise ValueError(f"it hashes to {self.bits} bits; copy or save it again")
        return self

    @property
    def hashes(self) -> bool:
        schema = self.schema
        return bool(
            schema.categories or schema.texts or schema.has_tokens or (schema.is_sparse and self.pairs)
        )

    @functools.cached_property
    def _column_pairs(self) -> Array:
        return column_pairs(self.pairs, self.schema.sources)

    def matrix(self, columns: Columns, takes: frozenset[str]) -> Any:
        scaled = self._scaled(columns.numbers, "any_scale" in takes)
        blocks = [scaled, *self._derived(columns.numbers)]
        if self.hashes:
            matrix = self._hashed(columns, blocks)
        elif sparse.issparse(scaled):
            matrix = sparse.hstack(list(map(sparse.csr_array, blocks)), "csr")
        else:
            if self.pairs:
                first, second = self._column_pairs
                check_table_size("the interactions", len(columns), len(first), instead="ask for fewer")
                blocks.append(scaled[:, first] * scaled[:, second])
            return np.hstack(blocks) if blocks[1:] else scaled
        if "dense" in takes:
            check_table_size("the features", *matrix.shape, instead="lower the bits, or change the learner")
            return matrix.toarray()
        if "duplicates" not in takes:
            matrix.sum_duplicates()
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
        return matrix

    def _scaled(self, numbers: Any, any_scale: bool) -> Any:
        """A gap lies at the origin."""
        if is_sparse := sparse.issparse(numbers):
            values = numbers.data / self.unit[numbers.indices]
        else:
            values = (
                numbers.copy() if isinstance(numbers, Traced) else np.array(numbers, np.float64, order="C")
            )
            values -= self.origin
            values /= self.unit
        reach = _LARGEST if any_scale else _ORDINARY
        if isinstance(values, Traced):
            values = np.nan_to_num(values).clip(-_LARGEST, _LARGEST)
            return np.where(np.abs(values) > reach, _drawn_in(values, reach), values)
        if not -reach <= values.min(initial=0) <= values.max(initial=0) <= reach:
            values = np.nan_to_num(values).clip(-_LARGEST, _LARGEST)
            far = values[is_far := np.abs(values) > reach]
            values[is_far] = _drawn_in(far, reach)
        return (
            sparse.csr_array((values, numbers.indices, numbers.indptr), numbers.shape)
            if is_sparse
            else values
        )

    def _derived(self, numbers: Any) -> list[Array]:
        blocks = [np.isnan(numbers[:, self.gappy]).astype(float)] if len(self.gappy) else []
        dates = range(len(self.schema.numbers), len(self.schema.numbers) + len(self.schema.dates))
        parts = calendar_parts(numbers, dates, self.with_clock, as_waves=True)
        return blocks + [part(slice(None)) for part in parts]

    def _hashed(self, columns: Columns, blocks: list[Any]) -> Any:
        schema, width = self.schema, sum(block.shape[1] for block in blocks)
        parts: list[Tokens] = [columns.tokens] if columns.tokens else []
        for name, cells in zip(schema.categories, columns.categories, strict=True):
            parts.append(
                (hashing.of_anything if name in schema.untyped else hashing.of_categories)(name, cells)
            )
        parts += map(hashing.of_words, schema.texts, columns.texts)
        if self.pairs:
            factors = [hashing.of_numbers(schema.sources, blocks[0]), *parts] if width else parts
            parts += products(self.pairs, hashing.side_by_side(factors))
        tokens = hashing.side_by_side(parts)
        places = (tokens.keys & np.uint32(2**self.bits - 1)).view(np.int32)
        starts = tokens.starts.astype(np.int32 if len(places) < 2**31 else np.int64)
        matrix = sparse.csr_array((tokens.values.astype(float), places, starts), (len(columns), 2**self.bits))
        return sparse.hstack([*map(sparse.csr_array, blocks), matrix], "csr") if width else matrix


def _drawn_in(far: Any, reach: float) -> Any:
    return np.sign(far) * (reach + np.log1p(np.abs(far) - reach))


def _origins_and_units(numbers: Any) -> tuple[Array, Array]:
    """Sparse numbers keep their zeros. A column that does not vary at once is measured on all these rows."""
    origin, unit = np.zeros(numbers.shape[1]), np.ones(numbers.shape[1])
    if sparse.issparse(numbers):
        np.fmax.at(unit, (first := numbers[:_MEASURED]).indices, np.abs(first.data))
        return origin, unit
    for position, column in enumerate(numbers.T):
        if len(known := column[~np.isnan(column)]):
            known = known[:_MEASURED] if np.ptp(known[:_MEASURED]) else known
            origin[position], size = np.median(known), np.abs(known).max()
            unit[position] = np.std(known / size) * size if np.ptp(known) else max(size, 1)
    return origin, unit
