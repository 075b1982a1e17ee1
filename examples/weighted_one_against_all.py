"""Tell ten digits apart with a binary learner, through problems with unequal costs."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from redcomp import Reduction

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, random_state=0)  # pixels run from 0 to 16

# The string names only kinds of problem. redcomp fills in the stages and the learner.
model = Reduction("multiclass→asymmetric→binary").fit(X_train, y_train)
accuracy = model.score(X_test, y_test)

print("Handwritten digits: one problem per digit, in which a miss costs more than a false alarm.")
print(f"Written:   {model.pipeline}")
print(f"Completed: {model.plan_}")
print(f"On held-out rows, accuracy is {accuracy:.3f}.")
