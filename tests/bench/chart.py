"""Draws test RMSE against wall time as SVG, with time on a logarithmic axis."""

import math
from collections.abc import Mapping, Sequence
from html import escape

WIDTH, HEIGHT = 720, 400
LEFT, RIGHT, TOP, BOTTOM = 70, 690, 70, 345
COLOURS = ["#0072b2", "#56b4e9", "#d55e00"]

Point = tuple[float, float]  # seconds, RMSE


def round_steps(low: float, high: float) -> list[float]:
    """1, 2 and 5 times powers of ten, from the last at or below `low` to the first past `high`."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 2)
    steps = [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
    first, last = max(s for s in steps if s <= low), min(s for s in steps if s > high)
    return [step for step in steps if first <= step <= last]


def even_steps(low: float, high: float) -> list[float]:
    rough = max(high - low, 1e-3) / 7
    step = round_steps(rough, rough)[-1]
    return [n * step for n in range(math.floor(low / step), math.floor(high / step) + 2)]


def text(x: float, y: float, words: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw(title: str, curves: Mapping[str, Sequence[Point]]) -> str:
    times, errors = zip(*(point for curve in curves.values() for point in curve), strict=True)
    x_ticks, y_ticks = round_steps(min(times), max(times)), even_steps(min(errors), max(errors))

    def x(seconds: float) -> float:
        share = math.log(seconds / x_ticks[0]) / math.log(x_ticks[-1] / x_ticks[0])
        return LEFT + share * (RIGHT - LEFT)

    def y(rmse: float) -> float:
        return BOTTOM - (rmse - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]) * (BOTTOM - TOP)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}"'
        f' viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, 26, title, 'font-size="15" font-weight="bold"'),
        text((LEFT + RIGHT) / 2, HEIGHT - 14, "seconds for the whole process (log scale)"),
        text(-(TOP + BOTTOM) / 2, 18, "test RMSE", 'text-anchor="middle" transform="rotate(-90)"'),
    ]
    for tick in x_ticks:
        parts.append(f'<path d="M{x(tick):.0f} {TOP}V{BOTTOM}" stroke="#ddd"/>')
        parts.append(text(x(tick), BOTTOM + 18, f"{tick:g}"))
    for tick in y_ticks:
        parts.append(f'<path d="M{LEFT} {y(tick):.0f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y(tick) + 4, f"{tick:.3f}", 'text-anchor="end"'))
    for index, (name, curve) in enumerate(curves.items()):
        colour = COLOURS[index % len(COLOURS)]
        places = [(f"{x(seconds):.1f}", f"{y(rmse):.1f}") for seconds, rmse in curve]
        line = " ".join(map(",".join, places))
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.extend(f'<circle cx="{a}" cy="{b}" r="3.5" fill="{colour}"/>' for a, b in places)
        parts.append(text(LEFT + 200 * index, 52, f"● {name}", f'fill="{colour}"'))
    return "\n".join([*parts, "</svg>", ""])
