"""The base class of reductions."""

from collections.abc import Generator, Iterable, Mapping
from typing import Any, ClassVar, TypeAlias

from ._kind import Kind
from ._parameters import Range
from ._search import Finals, Survey
from ._types import Stateful

Rounds: TypeAlias = Generator[Any, Any, Any]
"""A hook written as a generator: it yields problems or questions and receives models or answers."""


class Stage(Stateful):
    """A reduction from one kind to another.

    A subclass is a frozen dataclass whose fields are its parameters. It implements the hooks
    `transform_data`, `transform_prediction` and `guarantee`, and may raise ValueError from
    `__post_init__` to refuse a combination of parameters.
    """

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()

    source: ClassVar[str]
    """The kind that it takes; "any" for a self-reduction, which narrows that with `accepts`."""

    target: ClassVar[str]
    """The kind that it hands down; "same" for a self-reduction."""

    primary: ClassVar[bool] = True
    """A package may give one name to stages with different sources or targets. The primary one comes first.

    Among those with one source, the step that is written next chooses.
    """

    terminal: ClassVar[bool] = False
    """True if every sub-problem goes to a pipeline among its parameters, so that no step can follow."""

    answers_from: ClassVar[str | None] = None
    """The parameter of a terminal stage whose one pipeline gives its answers. By default all of them do."""

    combines: ClassVar[bool] = False
    """Whether it answers by the kind's `combine`, whose default can only average what the models give."""
    shares_seed: ClassVar[bool] = False
    """True if its first sub-problem gets the stage's own seed, and so the model that it would get alone.

    The stage then draws from `problem.rng.spawn(1)[0]`, or the step below would draw the same numbers.
    """

    adds: ClassVar[tuple[str, ...]] = ()
    """What it puts on sub-problems: "costs", "class_costs" or "columns".

    Routes are chosen by the class's value. An instance may set its own, which the checks then use.
    """

    removes: ClassVar[tuple[str, ...]] = ()
    """What it takes off them: "costs" (with weights) or "class_costs"."""

    expects: ClassVar[tuple[str, ...]] = ()
    """What the problem that it takes must carry: "class_costs"."""

    reads_details: ClassVar[bool] = False
    """True if its answers go by the first kind's `detail_metadata`, which it finds in `problem.details`."""

    gives: ClassVar[tuple[str, ...]] = ("scores",)
    """What it can answer with besides labels. It gives "probabilities" only if it gets them."""

    makes: ClassVar[tuple[str, ...]] = ()
    """What it can answer with whatever it gets. With "choices", `choose` draws from its probabilities."""

    followed_by: ClassVar[str | None] = None
    """The stage to put below it, in place of the kind's default, if a learner that suits that comes next."""

    streams: ClassVar[bool] = False
    """True if `transform_data` can go on with more rows, from `state` as the earlier ones left it.

    `partial_fit` then calls it for each batch, and a sub-problem goes on with the model that had its name, or
    without one its position. A batch may be one row, so hand down the same problems even if they are empty.
    """

    takes_late_classes: ClassVar[bool] = False
    """True if, in a stream, new classes may come between the known ones, and only add sub-problems.

    The batch that brings them may have no rows.
    """

    variants: ClassVar[tuple[str, ...]] = ()
    """Arguments as text, such as "draws=2", with which `redcomp.testing.check_stage` also tries it."""

    proposes_at: ClassVar[tuple[int, ...]] = ()
    """The turns in which `compare` calls `propose_from`. In a later turn it can build on an earlier one's."""

    row_limit: ClassVar[str | None] = None
    """The parameter, if any, by which `compare` can have it train on so many rows that a fit ends in time."""

    export_obstacle: ClassVar[str | None] = None
    """What stops most of its models from being exported, if a fit over constants would not show it."""

    @property
    def needs(self) -> str:
        """What it must get from below: "labels", "scores", "probabilities", "distances" or "weights"."""
        return "labels"

    @classmethod
    def accepts(cls, kind: type[Kind]) -> bool:
        """Whether it takes problems of this kind."""
        return cls.source in ("any", kind.name)

    @classmethod
    def refuses(cls, kind: Kind) -> str | None:
        """Why it cannot take its kind with these parameters, if it cannot. It then fills no gap either."""
        return None

    def target_parameters(self, kind: Kind) -> Mapping[str, Any]:
        """The parameters of the kind that it hands down, if that is not to have its defaults."""
        return {}

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        """What it can answer with, given what the step below can."""
        return frozenset({"labels", *self.gives}) - ({"probabilities"} - below) | set(self.makes)

    @classmethod
    def search_ranges(cls, kind: Kind, survey: Survey) -> Mapping[str, Range]:
        """The parameters that `compare` may tune. A plugin's stage that names some joins the search."""
        return {}

    @classmethod
    def propose_from(cls, kind: Kind, finals: Finals) -> Iterable[str]:
        """Pipelines in which this self-reduction stands over some of the finalists.

        They are scored without fitting those again, from their held-out answers, so its hooks must not
        read X.
        """
        return ()
