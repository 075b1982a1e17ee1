from redcomp.plugin import Kind, Prediction, Predictions, Problem, Stage, Want, hookimpl


class Committee(Stage):
    """Several models of one problem, whose answers the kind combines."""

    source, target = "any", "same"
    gives = ("scores", "probabilities")

    @hookimpl
    def transform_prediction(
        self, predictions: Predictions, problem: Problem, kind: Kind, want: Want
    ) -> Prediction:
        return kind.combine(predictions, want, problem.n_classes)
