"""Draws speed-ups as a bar chart in SVG."""
import math
from html import escape

WIDTH: int = 760
LEFT: int = 220  # room for the names
RIGHT: int = 170  # room for the longest bar's label
TOP: int = 52
ROW: int = 26
# The chart has a ground of its own, since an image cannot see the colour of the page around it.
STYLE: str = """<style>
text { font: 13px sans-serif; fill: #1f2328 }
.ground { fill: #ffffff } .grid { stroke: #d8dee4 } .parity { stroke: #1f2328 }
.faster { fill: #2f81f7 } .slower { fill: #db6d28 } .title { font-weight: bold }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .ground { fill: #0d1117 } .grid { stroke: #30363d } .parity { stroke: #e6edf3 }
}
</style>"""


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def bar_chart(title: str, bars: list[tuple[str, float, str]]) -> str:
    """Each bar is (name, speed-up, the rival's name). The longest comes first."""
    bars = sorted(bars, key=lambda bar: -bar[1])
    limit: int = max(2, math.ceil(bars[0][1]))
    scale: float = (WIDTH - LEFT - RIGHT) / limit
    bottom: int = TOP + ROW * len(bars)
    height: int = bottom + 32

    def upright(value: int, kind: str) -> str:
        x: float = LEFT + scale * value
        return f'<line class="{kind}" x1="{x:.1f}" y1="{TOP - 6}" x2="{x:.1f}" y2="{bottom + 4}"/>'

    parts: list[str] = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">',
        f"<title>{escape(title)}</title>",
        STYLE,
        f'<rect class="ground" width="{WIDTH}" height="{height}" rx="6"/>',
        f'<text class="title" x="{WIDTH // 2}" y="26" text-anchor="middle">{escape(title)}</text>',
        upright(0, "grid"),
    ]
    for tick in sorted({1, *range(0, limit + 1, math.ceil(limit / 12))}):
        parts.append(text(LEFT + scale * tick, bottom + 20, f"{tick}×", "middle"))
    for i, (name, speedup, rival) in enumerate(bars):
        y: int = TOP + ROW * i
        kind: str = "faster" if speedup >= 1 else "slower"
        parts += [
            text(LEFT - 8, y + 17, name, "end"),
            f'<rect class="{kind}" x="{LEFT}" y="{y + 3}" width="{scale * speedup:.1f}" height="{ROW - 7}"/>',
            text(LEFT + scale * max(speedup, 1) + 6, y + 17, f"{speedup:.2f}× {rival}"),
        ]
    return "\n".join([*parts, upright(1, "parity"), "</svg>\n"])
