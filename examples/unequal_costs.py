"""Miss fewer tumours by saying that a miss costs ten false alarms."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from redcomp import Reduction

data = load_breast_cancer()
X, y = data.data[:, :2], data.target_names[data.target]  # two columns leave real doubt
print("Wisconsin breast cancer data, from radius and texture alone, cross-validated.")

pipelines = {
    "equal costs": "binary(logistic)",
    "weighting": "asymmetric(positive=malignant, fn=10, fp=1) -> binary(logistic)",
    # knn takes no weights, so redcomp resamples the rows by cost instead.
    "resampling": "asymmetric(positive=malignant, fn=10, fp=1) -> binary(knn)",
}

misses, mean_cost = {}, {}
for name, pipeline in pipelines.items():
    model = make_pipeline(StandardScaler(), Reduction(pipeline, random_state=0))
    predicted = cross_val_predict(model, X, y)
    misses[name] = ((y == "malignant") & (predicted == "benign")).sum()
    false_alarms = ((y == "benign") & (predicted == "malignant")).sum()
    mean_cost[name] = (10 * misses[name] + false_alarms) / len(y)
    print(
        f"\n{pipeline}\n  {misses[name]} missed, {false_alarms} false alarms, mean cost {mean_cost[name]:.2f}"
    )
