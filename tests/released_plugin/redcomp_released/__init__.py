"""A plugin as written for redcomp 0.1.0. Never edit it: if it stops working, redcomp is at fault."""

from redcomp.plugin import hookimpl

from . import tutorial
from .arcs import Arcs
from .cyclic import Cyclic
from .ladder import Ladder
from .panel import Panel, Within
from .plane import Plane


@hookimpl
def redcomp_kinds():
    return [Cyclic, Panel, *tutorial.redcomp_kinds()]


@hookimpl
def redcomp_stages():
    return [Arcs, Ladder, Within, *tutorial.redcomp_stages()]


@hookimpl
def redcomp_learners():
    return [Plane, *tutorial.redcomp_learners()]
