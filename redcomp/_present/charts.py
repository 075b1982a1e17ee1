"""Charts as inline SVG, narrow enough to be read on a phone."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..plugin import Array, Picture
from .figures import brief
from .importances import Importance
from .svg import ACCENT, FAINT, INK, SECOND, drawing, element, text

_WIDTH, _HEIGHT = 420, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 404, 14, 248
_CHARACTER_WIDTH = 6
_LONGEST_NAME = 18
_FEW_POINTS = 20


class Mark(NamedTuple):
    x: float
    y: float
    label: str
    tooltip: str
    colour: str


def scatter(marks: Sequence[Mark], x_title: str, y_title: str) -> str:
    """Labelled points, with x on a logarithmic scale."""
    xs = np.log10([max(mark.x, 1e-6) for mark in marks])
    across, up, parts = _axes(xs, np.array([mark.y for mark in marks]), x_title, y_title, logarithmic=True)
    for x, mark in reversed(list(zip(xs, marks, strict=True))):
        cx, cy = across(x), up(mark.y)
        parts.append(element("circle", mark.tooltip, cx=cx, cy=cy, r=8, fill=mark.colour, opacity=0.85))
        parts.append(text(cx, cy + 3, mark.label, fill="#fff", font_size=9, pointer_events="none"))
    return drawing(_WIDTH, _HEIGHT, f"{y_title} against {x_title}", parts)


def effect_bars(columns: Sequence[Importance], title: str) -> str:
    """A bar for each effect, which may be below 0, with a whisker of its noise on either side."""
    left = _label_width([each.column for each in columns])
    effects = np.array([each.effect for each in columns])
    noises = np.nan_to_num([each.noise for each in columns])
    low, high = min(0, (effects - noises).min()), max(0, (effects + noises).max())
    scale = (_WIDTH - left - 56) / ((high - low) or 1)
    zero, bottom, parts = float(left - low * scale), 4 + 18 * len(columns), []
    for row, (each, noise) in enumerate(zip(columns, (noises * scale).tolist(), strict=True)):
        top, end = 4 + 18 * row, float(zero + each.effect * scale)
        colour = SECOND if abs(end - zero) > noise and each.effect > 0 else FAINT
        parts += [
            text(left - 5, top + 11, each.column, "end", _LONGEST_NAME),
            element("rect", x=min(zero, end), y=top, width=abs(end - zero), height=14, fill=colour),
            element("line", x1=end - noise, x2=end + noise, y1=top + 7, y2=top + 7, stroke=INK),
            text(max(zero, end + noise) + 4, top + 11, brief(each.effect), "start"),
        ]
    parts.append(element("line", x1=zero, x2=zero, y1=2, y2=bottom, stroke=FAINT))
    parts.append(text((left + _WIDTH) / 2, bottom + 14, title, fill=FAINT))
    return drawing(_WIDTH, bottom + 20, f"The {title} for each column", parts)


def draw(picture: Picture) -> str:
    return {"grid": _grid, "bars": _bars}.get(picture.form, _plot)(picture)


def _plot(picture: Picture) -> str:
    xs, ys = picture.values.T
    shown = np.vstack([picture.values, *filter(None, [picture.mark])]).T
    across, up, parts = _axes(shown[0], shown[1], picture.x_title, picture.y_title)
    low, high = max(xs.min(), ys.min()), min(xs.max(), ys.max())
    if picture.mark:
        centre = {"cx": across(picture.mark[0]), "cy": up(picture.mark[1])}
        parts.append(element("circle", "", **centre, r=6, fill="none", stroke=ACCENT, stroke_width=2))
    if low < high and picture.form != "line":
        ends = {"x1": across(low), "y1": up(low), "x2": across(high), "y2": up(high)}
        parts.append(element("line", "", **ends, stroke=FAINT, stroke_dasharray=4))
    if picture.form != "points":
        points = " ".join(f"{across(x):.1f},{up(y):.1f}" for x, y in picture.values)
        parts.append(element("polyline", points=points, fill="none", stroke=SECOND, stroke_width=2))
    if picture.form == "points" or len(xs) <= _FEW_POINTS:
        parts += [
            element(
                "circle",
                cx=across(x),
                cy=up(y),
                r=2 if len(xs) > _FEW_POINTS else 4,
                fill=SECOND,
                opacity=0.5,
            )
            for x, y in picture.values
        ]
    return drawing(_WIDTH, _HEIGHT, picture.title, parts)


def _bars(picture: Picture) -> str:
    left = _label_width(picture.names)
    scale = (_WIDTH - left - 44) / (float(picture.values.max()) or 1)
    parts = []
    for row, (name, value) in enumerate(zip(picture.names, picture.values.tolist(), strict=True)):
        top = 4 + 18 * row
        parts.append(text(left - 5, top + 11, name, "end", _LONGEST_NAME))
        parts.append(element("rect", x=left, y=top, width=value * scale, height=14, fill=SECOND))
        parts.append(text(left + value * scale + 4, top + 11, f"{value:.3g}", "start"))
    return drawing(_WIDTH, 8 + 18 * len(picture.names), picture.title, parts)


def _grid(picture: Picture) -> str:
    names, values, edge = picture.names, picture.values, 16 + _label_width(picture.names)
    side = min(80.0, max(13.0, (_WIDTH - edge) / len(names)))
    size, on_diagonal = edge + side * len(names), np.eye(len(names), dtype=bool)
    middle = (edge + size) / 2
    parts = [
        text(middle, 11, picture.x_title, fill=FAINT),
        _vertical_text(11, middle, picture.y_title, fill=FAINT),
    ]
    for i, name in enumerate(names):
        centre = edge + side * (i + 0.5) + 4
        parts.append(text(edge - 4, centre, name, "end", _LONGEST_NAME))
        parts.append(_vertical_text(centre, edge - 4, name, "start"))
    parts.append(element("rect", x=edge, y=edge, width=size - edge, height=size - edge, fill="#f3f5f8"))
    for row, column in np.argwhere(values):
        # Mistakes have a colour and a scale of their own, or the diagonal would drown them.
        value, is_hit = values[row, column], row == column
        strength = 0.15 + 0.85 * value / values[on_diagonal == is_hit].max()
        x, y = edge + side * column, edge + side * row
        tooltip = f"{names[row]} → {names[column]}: {value:,.6g}"
        colour = SECOND if is_hit else ACCENT
        cell = element("rect", tooltip, x=x, y=y, width=side, height=side, fill=colour, opacity=strength)
        parts.append(cell)
        if len(shown := brief(value)) * 4.4 <= side + 1:
            ink = "#fff" if strength > 0.55 else INK
            font_size = min(11.0, side * 0.58)
            parts.append(text(x + side / 2, y + side / 2 + 3, shown, font_size=font_size, fill=ink))
    return drawing(size + 2, size + 2, picture.title, parts)


def _axes(
    xs: Array, ys: Array, x_title: str, y_title: str, *, logarithmic: bool = False
) -> tuple[Callable[[float], float], Callable[[float], float], list[str]]:
    """The maps from values to places, and the frame with its ticks."""
    (x_low, x_high), (y_low, y_high) = _extent(xs, 0.5 if logarithmic else 0), _extent(ys, 0)

    def across(x: float) -> float:
        return float(_LEFT + (x - x_low) / (x_high - x_low) * (_RIGHT - _LEFT))

    def up(y: float) -> float:
        return float(_BOTTOM - (y - y_low) / (y_high - y_low) * (_BOTTOM - _TOP))

    parts = [
        text((_LEFT + _RIGHT) / 2, _HEIGHT - 8, x_title),
        _vertical_text(11, (_TOP + _BOTTOM) / 2, y_title),
    ]
    for x in (_logarithmic_ticks if logarithmic else _ticks)(x_low, x_high):
        parts.append(element("line", x1=across(x), x2=across(x), y1=_TOP, y2=_BOTTOM, stroke="#e4e8ee"))
        parts.append(text(across(x), _BOTTOM + 15, f"{10.0**x if logarithmic else x:.6g}", fill=FAINT))
    for y in _ticks(y_low, y_high):
        parts.append(element("line", x1=_LEFT, x2=_RIGHT, y1=up(y), y2=up(y), stroke="#e4e8ee"))
        parts.append(text(_LEFT - 5, up(y) + 4, f"{y:.6g}", "end", fill=FAINT))
    return across, up, parts


def _extent(values: Array, least_half_width: float) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    half = max(0.55 * (high - low), least_half_width) or abs(high) / 10 or 1
    return (low + high) / 2 - half, (low + high) / 2 + half


def _ticks(low: float, high: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= (high - low) / 6)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _logarithmic_ticks(low: float, high: float) -> list[float]:
    factors = (1, 2, 5) if high - low < 2.5 else (1,)
    ticks = (power + math.log10(f) for power in range(math.floor(low), math.ceil(high)) for f in factors)
    return [tick for tick in ticks if low <= tick <= high]


def _vertical_text(x: float, y: float, words: str, anchor: str = "middle", fill: str = INK) -> str:
    most = _LONGEST_NAME if anchor == "start" else 60
    return text(x, y, words, anchor, most, transform=f"rotate(-90 {x:.1f} {y:.1f})", fill=fill)


def _label_width(names: Sequence[str]) -> int:
    return 10 + _CHARACTER_WIDTH * min(_LONGEST_NAME, max(map(len, names)))
