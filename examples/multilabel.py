"""Predict sets of labels with a binary SVM, through multiclass and cost-sensitive problems."""

from sklearn.datasets import load_digits
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from redcomp import Reduction

X, digit = load_digits(return_X_y=True)
print("Handwritten digits, with three labels worked out from each: even, large (5 or more), prime.")
Y = [[d % 2 == 0, d >= 5, d in (2, 3, 5, 7)] for d in digit]
X_train, X_test, Y_train, Y_test = train_test_split(X, Y, random_state=0)

model = Reduction("multilabel -> multiclass -> costsensitive -> binary(svm)").fit(X_train, Y_train)
micro_f1 = f1_score(Y_test, model.predict(X_test), average="micro")

print(f"Written:   {model.pipeline}")
print(f"Completed: {model.plan_}")
print(f"On held-out rows, micro-F1 is {micro_f1:.3f}", end=" ")
print(f"and the whole set is right for {model.score(X_test, Y_test):.1%}.")
