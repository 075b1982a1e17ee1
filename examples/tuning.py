"""Tune the reduction and its learner together with GridSearchCV."""

from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, train_test_split

from redcomp import Reduction

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=600, random_state=0)

grid = {"pipeline": ["ovr -> svm", "ovo -> svm", "zero_one -> filter_tree -> svm"], "svm__C": [0.1, 10]}
search = GridSearchCV(Reduction("ovr -> svm"), grid, cv=3).fit(X_train, y_train)
accuracy = search.score(X_test, y_test)

print("Handwritten digits: cross-validated accuracy.")
for params, score in zip(search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True):
    print(f"  {score:.3f}  {params['pipeline']}, C={params['svm__C']}")
print(f"Best: {search.best_estimator_.plan_}")
print(f"On held-out rows, its accuracy is {accuracy:.3f}.")
