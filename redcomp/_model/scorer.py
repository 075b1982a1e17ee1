"""`scorer`: any kind's metric, for scikit-learn's searches."""

from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

from .._language.errors import did_you_mean
from .._plan.registry import installed
from .auditing import innermost
from .reduction import Reduction


def scorer(name: str) -> "Scorer":
    """For `scoring=`: the metric of that name, of the model's first kind. A loss is negated.

    It scores a `Reduction`, or a `Pipeline` or fitted search that ends in one. Under metadata routing it is
    given the kind's metadata and `sample_weight`, without any request.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = load_iris(return_X_y=True)
    >>> bool(cross_val_score(Reduction("ordinal"), X, y, scoring=scorer("quadratic_kappa")).min() > 0.8)
    True
    """
    if not isinstance(name, str):
        raise TypeError(f"scorer takes the name of a metric, not {name!r}")
    return Scorer(name)


class Scorer:
    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(
        self, model: Any, X: Any, y: Any = None, sample_weight: Any = None, **metadata: Any
    ) -> float:
        model, X = innermost(model, X)
        if not isinstance(model, Reduction):
            raise TypeError(f"{self!r} scores a Reduction, or a Pipeline that ends in one, not {model!r}")
        kind = model.plan_.kind
        # It asks for every kind's metadata, and so may get what is meant for a splitter or another step.
        known = {name for entry in installed().with_role("kind") for name in entry.item.metadata}
        rows = model._test_rows(
            X, y, sample_weight, {k: v for k, v in metadata.items() if k in kind.metadata or k not in known}
        )
        answers: dict[Any, Any] = {}
        with model._names_checked(rows.X):
            metrics = model.stack_.metrics(rows, (), model.n_jobs, answers)
            if self.name not in metrics:
                metrics = model.stack_.metrics(rows, n_jobs=model.n_jobs, answers=answers)
        if self.name not in metrics:
            advice = did_you_mean(self.name, list(metrics), f"it has {', '.join(metrics)}")
            raise ValueError(f"'{model.plan_}' gives no metric {self.name!r} on these rows; {advice}")
        return -metrics[self.name] if self.name in kind.losses else metrics[self.name]

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=self)
        for name in {
            "sample_weight",
            *(name for entry in installed().with_role("kind") for name in entry.item.metadata),
        }:
            request.score.add_request(param=name, alias=True)
        return request

    def __repr__(self) -> str:
        return f"scorer({self.name!r})"
