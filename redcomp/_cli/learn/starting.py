"""The model to learn with, new or saved, and its place in DATA."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..._model.going_on import check_goes_on
from ..._model.inputs import Rows
from ..._model.reduction import Reduction
from ..._model.storage.models import load
from ..._plan.plan import Plan
from ..._plan.streaming import takes_late_classes
from ..._tables.dataset import target_names
from ..._tables.preparation.hashed import FIRST_ROWS, HashedPreparation
from ..._tables.schema import Schema
from ..._tables.stream import Stream, between
from ..._tables.table import Request, Table
from ..opening import is_pipe
from ..output import note
from .faults import longest_good_start
from .feed import Feed, Reader
from .place import LARGEST_BATCH, Place, fingerprint
from .settings import Settings

_ROWS_FOR_CLASSES, _CELLS_FOR_CLASSES = 20_000, 4_000_000


def start(
    pipeline: str, plan: Plan, settings: Settings, resume: Path | None, trust: Sequence[str]
) -> tuple[Reduction, Feed]:
    _check_passes(settings.passes or 1, settings.given.data)
    if resume is None:
        reader = _reader(plan, settings, hashed=True)
        return _new(pipeline, plan, settings, reader, reader.open())
    model = _loaded(resume, trust, plan)
    model.n_jobs, preparation = settings.given.jobs, model.stack_.preparation
    assert preparation is not None
    then, schema = Place(**model.stack_.progress or {"n_read": model.stack_.n_rows}), preparation.schema
    settings = settings.as_in(model, then.options, str(resume))
    reader = _reader(plan, settings, schema, hashed=schema.has_tokens)
    stream = reader.open()
    _check_targets(first := _first_rows(stream), reader, schema, resume)
    head, rows, _ = longest_good_start(first, lambda part: reader.rows(part, schema))
    if not schema.targets:  # it was fitted on a frame
        schema = preparation.schema = rows.X.schema
    n_known = then.n_fingerprinted
    is_same = 0 < n_known <= len(head) and fingerprint(head, rows.X, n_known) == then.fingerprint
    if is_same and not then.is_finished:
        place = replace(then, n_passes=settings.passes or then.n_passes)
        if place.n_passes < place.pass_number:
            raise ValueError(
                f"{resume} is in pass {place.pass_number} already; raise --passes, or leave it out"
            )
        _check_passes(1 + place.n_passes - place.pass_number, reader.data)
        if then.is_provisional:
            note(f"{resume} stopped within the rows that settle its columns, so it starts again")
            return _new(pipeline, plan, settings._replace(passes=place.n_passes), reader, stream)
        note(f"{resume} goes on after {then.position:,} rows of pass {then.pass_number} over {head.source}")
    else:
        if is_same:
            note(f"{resume} has learned {head.source} to its end; it is learned again, and not scored")
        elif not then.is_finished:
            note(f"{resume} stopped part-way through other data; {head.source} is learned from its start")
        place = Place(then.n_read, n_passes=settings.passes or 1, is_new_data=not is_same)
        place = replace(place, loss=then.loss, mass=then.mass, options=settings.options)
    return model, Feed(reader, stream, schema, (head, rows.X), preparation.dense_width, place)


def _new(
    pipeline: str, plan: Plan, settings: Settings, reader: Reader, stream: Stream
) -> tuple[Reduction, Feed]:
    def begun(table: Table) -> tuple[Reduction, Rows]:
        rows = first = reader.rows(between(table, 0, FIRST_ROWS), None)
        if len(table) > FIRST_ROWS:
            rows = reader.rows(table, first.X.schema)
        model = settings.model(pipeline)
        rows = rows.trainable(plan.kind)
        model._begin(rows.X, rows.y, rows.weight, dict(rows.metadata))
        return model, first

    ahead, wanted = _first_rows(stream), FIRST_ROWS
    if not takes_late_classes(plan):
        n_cells = len(ahead.columns) * len(ahead) + (len(ahead.tokens.keys) if ahead.tokens else 0)
        wanted = max(wanted, min(_ROWS_FOR_CLASSES, _CELLS_FOR_CLASSES * len(ahead) // max(1, n_cells)))
        ahead = stream.peek(wanted) or ahead
    ahead, (model, first), fault = longest_good_start(ahead, begun, types_columns=True)
    if fault:
        stream.end_after(len(ahead), fault)
    is_provisional = len(ahead) < wanted and stream.fault is not None
    place = Place(n_passes=settings.passes or 1, is_provisional=is_provisional, options=settings.options)
    preparation, head = model.stack_.preparation, (between(ahead, 0, FIRST_ROWS), first.X)
    assert isinstance(preparation, HashedPreparation)
    return model, Feed(reader, stream, preparation.schema, head, preparation.dense_width, place)


def _reader(plan: Plan, settings: Settings, schema: Schema | None = None, *, hashed: bool) -> Reader:
    given = settings.given
    roles = given.roles(plan.kind)
    if schema:
        roles = replace(roles, metadata={**schema.roles, **roles.metadata})
    used = [*roles.metadata.values(), *filter(None, [roles.weight]), *roles.target]
    request = Request(
        [*schema.features, *schema.targets] if schema else roles.target,
        used,
        roles.drop,
        LARGEST_BATCH,
        hashed,
    )
    return Reader(given.data, given.style, request, roles, plan.kind)


def _first_rows(stream: Stream) -> Table:
    table = stream.peek(FIRST_ROWS)
    assert table is not None
    return table


def _loaded(path: Path, trust: Sequence[str], plan: Plan) -> Reduction:
    model = load(path, trust)
    if not isinstance(model, Reduction) or model.stack_.preparation is None:
        raise ValueError(
            f"{path} was fitted without prepare=True, and so reads no files; go on with partial_fit"
        )
    if str(model.stack_.plan) != str(plan):
        raise ValueError(
            f"{path} has the pipeline '{model.stack_.plan}', not '{plan}'; give its own to go on"
        )
    check_goes_on(model.stack_.plan, model.learners, model.params)
    return model


def _check_passes(n_passes: int, data: Path) -> None:
    if n_passes > 1 and is_pipe(data):
        raise ValueError("--passes reads DATA again, so it takes no pipe; save the rows as a file")


def _check_targets(table: Table, reader: Reader, schema: Schema, model: Path) -> None:
    if schema.targets and (reader.roles.target or reader.roles.labels):
        named = target_names(table, reader.roles)
        if set(named) != set(map(table.find, schema.targets)):
            raise ValueError(f"{model} predicts {', '.join(schema.targets)}, not {', '.join(named)}")
