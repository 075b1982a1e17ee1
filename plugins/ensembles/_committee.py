from redcomp.plugin import Kind, Prediction, Predictions, Problem, Stage, Want, hookimpl


class Committee(Stage):
    """Several models of one problem, whose answers the kind combines."""

    source, target = "any", "same"
    gives = ("scores", "probabilities")
    combines = True

    @hookimpl
    def transform_prediction(
        self, predictions: Predictions, problem: Problem, kind: Kind, want: Want
    ) -> Prediction:
        return kind.combine(predictions, want, problem.n_classes)


class Resampling(Committee):
    """A committee whose members each get a random draw of the rows."""

    @classmethod
    def accepts(cls, kind: type[Kind]) -> bool:
        # Drawing rows would tear groups apart.
        return super().accepts(kind) and kind.group_metadata not in kind.metadata
