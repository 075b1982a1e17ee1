"""The few SVG elements that redcomp draws. All text goes through `text` or `element`, which escape it."""

from html import escape
from typing import Any

INK, FAINT, ACCENT, SECOND = "#1c2430", "#8793a3", "#b3261e", "#1f62b0"


def element(tag: str, tooltip: str = "", **attributes: Any) -> str:
    return f"<{tag}{_attributes(attributes)}>{f'<title>{escape(tooltip)}</title>' if tooltip else ''}</{tag}>"


def text(x: float, y: float, words: str, anchor: str = "middle", most: int = 200, **attributes: Any) -> str:
    """Words longer than `most` are cut short, and shown whole on hovering."""
    shown = (
        escape(words) if len(words) <= most else f"{escape(words[: most - 1])}…<title>{escape(words)}</title>"
    )
    return f"<text{_attributes({'x': x, 'y': y, 'text_anchor': anchor, **attributes})}>{shown}</text>"


def drawing(width: float, height: float, label: str, parts: list[str]) -> str:
    style = f"width:100%;max-width:{1.25 * width:.0f}px;background:#fff;font:11px sans-serif"
    frame = {"viewBox": f"0 0 {width:.0f} {height:.0f}", "role": "img", "aria_label": label}
    return f"<svg{_attributes(frame | {'fill': INK, 'style': style})}>{''.join(parts)}</svg>"


def _attributes(attributes: dict[str, Any]) -> str:
    def value(given: Any) -> str:
        return f"{given:.2f}" if isinstance(given, float) else escape(str(given))

    return "".join(f' {name.replace("_", "-")}="{value(given)}"' for name, given in attributes.items())
