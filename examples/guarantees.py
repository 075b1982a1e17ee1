"""Set the error and regret bounds of the multiclass routes beside their errors on digits."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from redcomp import Reduction, audit

ROUTES = [
    "ovr",
    "ovr(decode=random)",
    "woa",
    "woa(decode=random)",
    "ovo",
    "ecoc",
    "ecoc(decode=hamming)",
    "pecoc",
    "dichotomy",
    "zero_one -> filter_tree",
    "zero_one -> ect",
    "zero_one -> pairwise",
    "zero_one -> wap",
    "zero_one -> csoaa",
]

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, random_state=0)

print("Handwritten digits, ten classes; logistic regression below, or ridge for csoaa.")
print("e is the models' pooled loss on held-out rows, r their regret, b their Brier regret.\n")
row = "{:<25}{:<13}{:<13}{:>7}{:>7}{:>7}{:>7}".format
print(row("route", "error ≤", "regret ≤", "models", "e", "bound", "error"))

guarantees, audits = {}, {}
for route in ROUTES:
    learner = "ridge" if route.endswith("csoaa") else "logistic"
    model = Reduction(f"{route} -> {learner}", random_state=0).fit(X_train, y_train)
    promised = guarantees[route] = model.plan_.guarantee(n_classes=10)
    found = audits[route] = audit(model, X_test, y_test)
    regret = promised.regret and promised.regret.written_in("r" if promised.regret.of == "labels" else "b")
    measured = (f"{value:.3f}" for value in (found.stages[-1].loss_below, found.bound, found.loss))
    error = promised.error.written_in("e") if promised.error else "none"
    print(row(route, error, regret or "none", int(promised.models), *measured))

print("\nA small factor does not mean a small error: some routes ask harder questions, so e grows.")
print("For pecoc e is the Brier loss, and for csoaa the squared error.")
