"""Draws docs/images/speed.svg from the first table of docs/benchmarks.md."""

import math
import re

from tests.support.programs import ROOT

WIDTH, MIDDLE, ROW, DOUBLING = 760, 420, 26, 68


def bar(number, label, ratio):
    y, end = 34 + number * ROW, MIDDLE + DOUBLING * math.log2(ratio)
    colour, anchor, gap = ("#c4572a", "start", 5) if ratio > 1 else ("#2a7f9e", "end", -5)
    yield f'<text x="12" y="{y + 13}">{label}</text>'
    yield (
        f'<rect x="{min(end, MIDDLE):.0f}" y="{y}" width="{abs(end - MIDDLE):.0f}" height="17" '
        f'fill="{colour}"/>'
    )
    yield f'<text x="{end + gap:.0f}" y="{y + 13}" text-anchor="{anchor}">{ratio:g}</text>'


def main():
    table = (ROOT / "docs/benchmarks.md").read_text().split("\n## ")[1]
    rows = re.findall(r"(?m)^\| (.+?) \(\w+\) \|.*\| \**([\d.]+)\** \|$", table)
    height = 44 + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="{MIDDLE}" y="20" text-anchor="middle">marline / goose, on a log scale</text>',
        *(p for n, (name, r) in enumerate(rows) for p in bar(n, name.replace("`", ""), float(r))),
        f'<path d="M{MIDDLE} 28V{height - 8}" stroke="black"/>',
        "</svg>\n",
    ]
    (ROOT / "docs/images/speed.svg").write_text("\n".join(parts))


if __name__ == "__main__":
    main()
