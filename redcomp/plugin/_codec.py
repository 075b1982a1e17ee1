"""The part of a kind that stands between the user and the top of the stack."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NoReturn

import numpy as np

from ._features import Features
from ._problem import Problem
from ._types import Array, State, Want

Ask = Callable[[Problem, Want], Array]


class Codec:
    """Takes users' targets and metadata in, and gives their answers out. By default both are numbers."""

    name: ClassVar[str]

    metadata: ClassVar[tuple[str, ...]] = ()
    """The per-row arrays that `fit` and `score` take by keyword, besides `sample_weight`.

    Indexing one that the user left out tells them to pass it; use `get` for one that is optional.
    """

    predict_metadata: ClassVar[tuple[str, ...]] = ()
    """Those of them that `predict` takes too."""

    detail_metadata: ClassVar[tuple[str, ...]] = ()
    """Those of the latter that `details` are made from. Each may be one number for all rows."""

    nominal_metadata: ClassVar[tuple[str, ...]] = ()
    """Those of them that are names, not amounts, and so are read from files as typed."""

    choice_metadata: ClassVar[tuple[str, str]] = ("choice", "chance")
    """Those of them that log an answer of `choose` and the chance that it had. They name its columns."""

    group_metadata: ClassVar[str] = "groups"
    """Which of them, if it is among them, `view` makes the groups from."""

    column_parameters: ClassVar[Mapping[str, str]] = {}
    """For each of them that `view` can read from a column of X instead, the parameter that names it."""

    supervised: ClassVar[bool] = True
    """False if `fit` takes no targets, which then serve only to score."""

    allows_empty_targets: ClassVar[bool] = False
    """True if an empty target cell in a file can mean something, so that `read_targets` is given it."""

    takes_label_lists: ClassVar[bool] = False
    """True if one target cell may list several labels, so that --label-separator applies."""

    classes_parameter: ClassVar[str] = "classes"
    """Its parameter, if it has one of that name, that lists the classes beforehand."""

    methods: ClassVar[Mapping[str, Want]] = {}
    """Further methods of the estimator, each with the answer that a pipeline must offer to have it.

    `model.NAME(X, ...)` calls the kind's `NAME(answers, encoding, ...)` with those answers, decoded. One that
    is named `predict_WORD`, and gives a column for each of some values, is also `predict --also WORD=1,2`.
    """

    @property
    def calibrates(self) -> bool:
        """True if its stages set rows aside at random, and make promises about rows like those."""
        return False

    @property
    def takes_weights(self) -> bool:
        """False if it needs independent rows, which weight 2 is not. A weight may then be only 0 or 1."""
        return not self.calibrates

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        """Check the user's targets and note what `encode` and `decode` need."""
        return {}

    def stream_encoding(self, encoding: State | None, y: Any, metadata: Mapping[str, Any]) -> State:
        """The encoding for a stream's next batch, given that of the batches before it, if there were any.

        Give the same object if the batch brings nothing new, and never change it. By default the first batch
        settles it, and a later row that is `unseen` is refused.
        """
        if encoding is None:
            return self.learn_encoding(y, None)
        if (is_new := self.unseen(y, encoding)) is not None and is_new.any():
            raise ValueError(f"row {is_new.argmax()} has a target that {self.name}'s first rows did not have")
        return encoding

    def declared_by(self, classes: Sequence[Any], y: Any) -> Sequence[Any] | None:
        """The value of its `classes_parameter` for the `classes=` of `partial_fit`. None leaves it unset."""
        return classes

    def view(self, X: Any, metadata: Mapping[str, Any]) -> Features:
        """The features as the stack sees them, with their groups, for training and prediction alike."""
        return Features(X)

    def details(self, encoding: State, metadata: Mapping[str, Any]) -> Array | None:
        """An entry for each row, which this kind's stages find in `problem.details`, at prediction too."""
        return None

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Mapping[str, Any]) -> Problem:
        """Derive the top problem from one that has only features and weights."""
        return problem.derive(y=np.asarray(y, dtype=np.float64))

    def for_features(self, problem: Problem) -> Problem:
        """The top problem with only the targets whose means may stand for a table's categories and words."""
        return problem

    def calibrate(self, problem: Problem, encoding: State, fit: Callable[[Problem], Ask]) -> None:
        """After the fit, add to `encoding` what `decode` must learn from the stack's own answers.

        `fit` trains a scratch copy of the stack on part of the problem, and gives a function to ask it.
        """

    def decoded_from(self, want: Want) -> Want:
        """Which of the stack's answers `decode` is given when the user wants this one."""
        return want

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        """Turn the stack's answers into the user's terms."""
        return values

    def array_encoding(self, encoding: State) -> State:
        """An encoding under which `decode` gives one array, as a graph must, and not a frame or sets."""
        return encoding

    def score_columns(
        self, ask: Callable[[Want], Any], offers: frozenset[str], encoding: State, metadata: Mapping[str, Any]
    ) -> dict[tuple[str, Any], Array] | None:
        """What `predict --scores` writes, by a word and a class, if it has something better than scores.

        `ask` gives the stack's own answers, and `offers` says which it has.
        """
        return None

    def caveat(self, want: Want, route: Sequence[str]) -> str | None:
        """A warning for whoever asks for `want`. `route` names each step to a learner, as `redcomp.ovo`."""
        return None

    def attributes(self, encoding: State) -> dict[str, Any]:
        """The fitted attributes of the estimator, such as `classes_`."""
        return {}

    def update_tags(self, tags: Any) -> None:
        """Set scikit-learn's estimator tags."""

    def declare(self, y: Any) -> dict[str, Any]:
        """Parameters that make models fitted on parts of `y` give outputs of one shape."""
        return {}

    def read_targets(self, columns: Any) -> Any:
        """Turn a file's target columns, a pandas frame of text as typed, into what `fit` takes."""
        return columns.astype(float).squeeze(axis="columns").to_numpy()

    def read_cells(self, columns: Any, style: dict[str, str]) -> Any:
        """`read_targets`, for targets that can be written in several ways.

        Note in `style` what the training file settles, and later files come with it. Its "label_separator"
        may also come from the user or the file's format. A model fitted on a file has the style in its
        encoding, as "target_style".
        """
        return self.read_targets(columns)

    def write_cells(self, answers: Any, encoding: State) -> Any:
        """What `predict` gave, with any row that goes into one cell as text that `read_cells` takes.

        Here the encoding also has "spellings": how the file typed each class that is not text.
        """
        if isinstance(answers, list) and isinstance(answers[0], set | frozenset):
            return np.array([";".join(sorted(map(str, labels))) for labels in answers], dtype=object)
        return answers

    def training_rows(self, y: Any) -> Array | None:
        """A mask of the rows of a file that may be trained on, if its targets rule some out."""
        return None

    def unseen(self, y: Any, encoding: State) -> Array | None:
        """A mask of the user's test rows whose answer the stack cannot give. Each has loss 1."""
        return None

    def translate_class_weight(self, class_weight: Mapping[Any, float], encoding: State) -> dict[Any, float]:
        """Rewrite a `class_weight` over the user's classes for the targets that the estimator will see."""
        raise ValueError(f"class_weight has no meaning for {self.name}")

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        """Random targets and metadata as a user would give them, with `k` classes if the kind has classes."""
        return rng.random(n_rows), {}


class GivenMetadata(dict[str, Any]):
    """The metadata as a kind's methods receive it. None counts as left out."""

    def __init__(self, kind: Codec, given: Mapping[str, Any]) -> None:
        super().__init__({name: values for name, values in given.items() if values is not None})
        self._kind = kind

    def __missing__(self, name: str) -> NoReturn:
        if name not in self._kind.metadata:  # the kind's fault, which no argument could mend
            raise KeyError(name)
        raise ValueError(f"{self._kind.name} needs {name}; pass {name}= or --column {name}=COL")
