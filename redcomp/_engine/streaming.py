"""Sends a stream's batch down a fitted tree, which goes on from where it stands."""

from collections import defaultdict, deque
from typing import Any

from .._plan.steps import LearnerStep, StageStep, Step
from ..plugin import Problem
from ..plugin._problem import Past
from .blocks import ConstantBlock
from .fitted import Fitted, Leaf, Node
from .fitting import TransformCall, label_of, make_ready, node_of, seed_of
from .leaves import constant_leaf
from .seeds import child_seed
from .teaching import Teacher


def learn_batch(root: Fitted, problem: Problem, teacher: Teacher, seed: int) -> Fitted:
    """The tree after these rows. It is changed in place, but a part that grows is made anew.

    On an error the states and counts are put back. Leaves learn only when all stages have had their say, or
    one has asked its models, and a block refuses bad rows before it learns any.
    """
    walk = _Walk(teacher)
    root.step.kind.adopt(problem)
    try:
        root = walk.learn(root.step, root, problem, seed, "")
        teacher.flush()
    except BaseException:
        for model, name, value in reversed(walk.replaced):
            setattr(model, name, value)
        raise
    return root


class _Walk:
    """One batch. A place that has had no rows yet holds a constant."""

    def __init__(self, teacher: Teacher) -> None:
        self.teacher = teacher
        self.replaced: list[tuple[Fitted, str, Any]] = []
        self._constants: dict[Step, ConstantBlock] = {}

    def learn(self, step: Step, model: Fitted | None, problem: Problem, seed: int, above: str) -> Fitted:
        if isinstance(step, StageStep):
            return self._at_stage(step, model, problem, seed, above)
        assert not isinstance(model, Node)
        return self._at_leaf(step, model, problem, seed, above)

    def _at_leaf(self, step: LearnerStep, leaf: Leaf | None, problem: Problem, seed: int, above: str) -> Leaf:
        totals = (0.0, 0.0) if leaf is None else leaf.cost_totals
        problem, weight, totals = self.teacher.weigh(step, problem, totals)
        if not problem.n_rows:
            leaf = leaf or self._constant(step, problem)
        else:
            if leaf is None or isinstance(leaf.block, ConstantBlock):
                leaf = self.teacher.new_leaf(step, problem, seed, above + step.name)
            self.teacher.teach(leaf, problem, weight)
        if totals != leaf.cost_totals:
            self.replaced.append((leaf, "cost_totals", leaf.cost_totals))
            leaf.cost_totals = totals
        return leaf

    def _at_stage(
        self, step: StageStep, model: Fitted | None, problem: Problem, seed: int, above: str
    ) -> Fitted:
        node = model if isinstance(model, Node) else None
        has_grown = node is not None and list(node.classes) != list(problem.classes)
        if not problem.n_rows and not has_grown:
            return node or self._constant(step, problem)
        problem.past = past = Past(node.n_rows, node.classes) if node else Past(0, ())
        make_ready(step, problem, child_seed(~seed, past.n_rows) if past.n_rows else seed)
        call, state = _StreamCall(step, node, has_grown, self, seed, above), dict(node.state if node else {})
        call.transform(problem, state, replay=False)
        call.check_none_is_left_out()
        if not call.children:  # as when there is one class so far, and so no pair
            return self._constant(step, problem)
        n_rows = past.n_rows + problem.n_rows
        if node is None or has_grown or call.children != node.children or not node.labels:
            return node_of(step, problem, state, call.children, call.labels, n_rows)
        self.replaced += (node, "state", node.state), (node, "n_rows", node.n_rows)
        node.state, node.n_rows = state, n_rows
        return node

    def _constant(self, step: Step, problem: Problem) -> Leaf:
        return constant_leaf(step, problem, self._constants.setdefault(step, ConstantBlock()))


class _StreamCall(TransformCall):
    """Pairs each sub-problem with the model that had its name. The n-th of a name goes with the n-th."""

    def __init__(
        self, step: StageStep, node: Node | None, has_grown: bool, walk: _Walk, seed: int, above: str
    ) -> None:
        super().__init__(step)
        self.children: list[Fitted] = []
        self.labels: list[str] = []
        self._walk, self._seed, self._above = walk, seed, above
        self._known, self._known_labels = (node.children, node.labels) if node else ([], ())
        self._by_label: dict[str, deque[Fitted]] | None = None
        """The known models that are left, once the sub-problems have departed from their order."""
        if has_grown and not self._known_labels:
            raise ValueError("a model from a file of format 1 takes no new class; fit it again")

    def solve(self, step: Step, problem: Problem) -> Fitted:
        if not problem.keep:
            raise TypeError(f"{self.step.name} declares that it streams, so it must keep every sub-problem")
        position = len(self.children)
        label = label_of(self.step, problem, position)
        model = self._model_for(label, position)
        step.kind.adopt(problem)
        if not (type(model) is Leaf and self._walk.teacher.teach_plainly(model, problem)):
            seed, place = seed_of(self.step, self._seed, position), f"{self._above}{label} -> "
            model = self._walk.learn(step, model, problem, seed, place)
        self.children.append(model)
        self.labels.append(label)
        return model

    def repeat(self, problem: Problem, model: Fitted) -> Fitted:
        raise TypeError(f"{self.step.name} declares that it streams, so it cannot keep a model twice")

    def before_answering(self) -> None:
        self._walk.teacher.flush()

    def check_none_is_left_out(self) -> None:
        if any(self._by_label.values()) if self._by_label else len(self.children) < len(self._known):
            raise ValueError(
                f"{self.step.name} no longer hands down a sub-problem that it had; "
                "in a stream its sub-problems, and the classes, must keep their names"
            )

    def _model_for(self, label: str, position: int) -> Fitted | None:
        if self._by_label is None:
            if position >= len(self._known):
                return None
            if not self._known_labels or self._known_labels[position] == label:
                return self._known[position]
            self._by_label = defaultdict(deque)
            for own, model in zip(self._known_labels[position:], self._known[position:], strict=True):
                self._by_label[own].append(model)
        return waiting.popleft() if (waiting := self._by_label[label]) else None
