"""Numbers as text, the same in every place that shows them."""

from pentad.figures.figure import Unit

NOT_MEASURED = "not measured"


def shown(value: float | None, unit: Unit) -> str:
    if value is None:
        return NOT_MEASURED
    if unit == "share":
        if 0 < value < 0.0005:  # rounding must not turn "rarely" into "never"
            return "<0.1%"
        return ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"
    if unit == "score":
        return f"{value:.2f}"
    if unit == "usd":
        if 0 < value < 0.001:  # where a small model's calls lie, and four places would hide a rise
            return "<$0.000001" if value < 1e-6 else f"${value:.{5 if value >= 1e-4 else 6}f}"
        return f"${value:,.2f}" if value >= 1 or value == 0 else f"${value:.4f}"
    if unit == "ms" and value >= 1000:
        return f"{value / 1000:,.{1 if value < 1e6 else 0}f} s"
    if unit == "ms":
        return f"{value:.{1 if 0 < value < 10 else 0}f} ms"
    if value >= 1e7:
        return f"{value / 1e6:,.1f}M" if value < 1e10 else f"{value:.1e}"
    whole = unit == "tokens" or value >= 100 or value == 0 or isinstance(value, int)
    return f"{value:,.0f}" if whole else f"{value:.2f}"


def shown_change(change: float, unit: Unit) -> str:
    """With its sign. A change of a share is in percentage points."""
    size = f"{abs(change) * 100:.1f} pt" if unit == "share" else shown(abs(change), unit)
    return size if change == 0 else f"{'+' if change > 0 else '-'}{size}"


def shown_interval(
    low: float | None, high: float | None, unit: Unit, *, change: bool = False
) -> str:
    """Empty where there is none."""
    if low is None or high is None:
        return ""
    show = shown_change if change else shown
    first, last = show(low, unit), show(high, unit)
    for suffix in (" pt", " ms", " s"):
        if last.endswith(suffix):
            first = first.removesuffix(suffix)
    return f"{first} to {last}"


def shown_p(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
