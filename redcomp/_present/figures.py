"""Numbers and docstrings as they are shown. `--help` imports this, so it imports nothing."""


def figure(value: float | None) -> str:
    return "none" if value is None else f"{value:,.1f}" if abs(value) >= 1000 else f"{value:#.4g}"


def first_line(docstring: str | None) -> str:
    return (docstring or "").strip().partition("\n")[0]
