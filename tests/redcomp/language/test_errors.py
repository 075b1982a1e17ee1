import pytest

from redcomp import PipelineError, parse

# The carets must stand under the text between « and ».
MISTAKES = {
    "«»": "the pipeline is empty",
    "ovo ->«»": "a step or value is missing",
    "ovo -> svm(C=1«»": "')' is missing",
    "ovo -> svm(C=1)«)»": "it closes nothing",
    "ovo -> svm(C=1«]»": "needs ')'",
    "ovo «svm»": "steps are joined by '->'",
    "ovo «|» svm": "steps are joined by '->'",
    "ovo «-»": "a shell reads",
    "ovo -> svm(C«:»10)": "name=value",
    "ovo -> svm(C=1 «kernel»=rbf)": "put ','",
    "ovo -> svm(kernel=«'»rbf)": "never closed",
    "ovo -> svm(kernel=«“»rbf”)": "straight quotes",
    "binary(svm(class_weight={a«=»1}))": "{key: value}",
    "binary(svm(class_weight={a: 1, «a»: 2}))": "given twice",
    "«'ovo -> svm'»": "without quotes",
    "ovo -> «{svm, tree}»": "a pattern",
    "multiclass -> «*» -> svm": "a pattern",
    "«costsenstive» -> svm": "did you mean 'costsensitive'?",
    "ovo -> «svc»": "did you mean 'SVC'?",
    "ovo -> «sklearn.svm.SVC»(C=1)": "did you mean 'SVC'?",
    "ovo -> «extratreesclassifier»": "exact class name",
    "ovo -> «VotingClassifier»": "learners=",
    "«svm»": "as in 'binary -> svm'",
    "binary -> «ovo»": "ovo takes multiclass, but gets binary",
    "binary -> «multiclass»": "no installed stage leads there",
    "multilabel(«svm»)": "write multilabel -> svm",
    "binary(«LinearRegression»)": "LinearRegression solves",
    "binary(svm) -> «tree»": "nothing can follow svm",
    "binary(«ovo»)": "ovo is a stage, not a learner",
    "binary(svm, «tree»)": "takes one learner",
    "binary(svm, «C=1»)": "write binary(svm(C=...))",
    "binary(svm, «clases=[a, b]»)": "did you mean 'classes'?",
    "ovo(«svm»)": "write ovo -> svm",
    "woa -> asymmetric(«fn=2») -> svm": "only as the first step",
    "ovo -> svm(«10»)": "name=value",
    "ovo -> svm(«c=1»)": "did you mean 'C'?",
    "ovo -> svm(C=1, «C=2»)": "given twice",
    "ovo -> svm(«C=-1»)": "must be a float in the range",
    "costing(«draws=0») -> knn": "a whole number (at least 1), not 0",
    "costing(«draws=true») -> knn": "a whole number",
    "costing(draws=«ovo -> svm»)": "a value belongs here",
    "chain(«train_on=guess»)": "truth or predictions",
    "weighting -> «knn»": "put costing in place of weighting",
    "ovo -> «svm(class_weight={0: 2})»": "class_weight=balanced",
    "chain -> «svm(kernel=precomputed)»": "changes the columns",
}


def message_of(text):
    with pytest.raises(PipelineError) as caught:
        parse(text)
    assert isinstance(caught.value, ValueError)
    return str(caught.value)


@pytest.mark.parametrize(("marked", "mend"), MISTAKES.items())
def test_message_and_caret(marked, mend):
    start, end = marked.index("«"), marked.index("»") - 1
    text = marked.replace("«", "").replace("»", "")
    message, line, carets = message_of(text).split("\n")
    assert mend in message
    assert line == "    " + text
    assert carets == "    " + " " * start + "^" * max(1, end - start)


def test_only_the_faulty_line_is_shown():
    message, line, carets = message_of("multiclass\r\n\t-> ovvo\r\n-> svm").split("\n")
    assert message.endswith("(line 2)")
    assert (line, carets) == ("     -> ovvo", "        ^^^^")


def test_caret_allows_for_wide_characters():
    carets = message_of("binary(classes=[猫, 犬]) -> x").split("\n")[-1]
    assert carets.index("^") == len("    binary(classes=[.., ..]) -> ")


@pytest.mark.parametrize("text", [None, 3, b"ovo", ["ovo"]])
def test_a_pipeline_must_be_text(text):
    assert "a pipeline is text" in message_of(text)


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        ("binary(classes=" + "[" * 3000 + "]" * 3000 + ")", "nested 3,001 deep"),
        ("(" * 3000 + "ovo" + " -> ovo)" * 3000, "nested 3,000 deep"),
        ("binary(" + "BaggingClassifier(estimator=" * 30 + "tree" + ")" * 31, "learners are nested 9"),
        ("f(a," * 30 + "a," * 3000, "ends too early"),
        ("[" + "[]," * 3000 + "y x", "unexpected 'x'"),
        ("multiclass" + " -> boosting" * 3000, "33 stages or more"),
        ("binary(" + "BaggingClassifier(estimator=" * 70 + "tree" + ")" * 71, "nested 71 deep"),
        ("f(" * 3000, "nested 3,000 deep"),
        ("[" * 3000 + "]" * 2999 + " x", "nested 3,000 deep"),
    ],
    ids=["lists", "groups", "learners", "unclosed", "stray", "chain", "deep", "deep-unclosed", "deep-stray"],
)
def test_enormous_pipelines_get_a_short_refusal(text, mend):
    message = message_of(text)
    assert mend in message
    assert len(message) < 600


def test_the_longest_pipeline_round_trips():
    plan = parse("multiclass" + " -> boosting" * 32)
    assert parse(str(plan)) == plan
