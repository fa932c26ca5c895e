"""Each system's gaps, quickest first, as an SVG."""

from collections.abc import Mapping, Sequence

_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 690, 20, 270
_MOST_S = 5
_COLOURS = ("#0969da", "#bc4c00")


def gap_chart(gaps_ms: Mapping[str, Sequence[float]]) -> str:
    parts = ['<rect width="710" height="320" fill="#fff"/>']
    for second in range(_MOST_S + 1):
        parts.append(f'<path d="M{_x(second * 1000)} {_TOP}V{_BOTTOM}" stroke="#ddd"/>')
        parts.append(_text(_x(second * 1000), _BOTTOM + 18, f"{second} s"))
    for share in (0, 0.5, 0.9):
        parts.append(f'<path d="M{_LEFT} {_y(share)}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 25, _y(share) + 4, f"{share:.0%}"))
    parts.append(
        _text((_LEFT + _RIGHT) // 2, _BOTTOM + 40, "Requests answered within this time of the last word")
    )
    for (name, gaps), colour in zip(gaps_ms.items(), _COLOURS, strict=True):
        ranked = sorted(gaps)
        steps = "".join(f"H{_x(gap)}V{_y(count / len(ranked))}" for count, gap in enumerate(ranked, 1))
        start = f"M{_x(ranked[0])} {_BOTTOM}"
        parts.append(f'<path d="{start}{steps}" fill="none" stroke="{colour}" stroke-width="2.5"/>')
        parts.append(_text(_x(ranked[len(ranked) // 2]) + 45, _y(0.3), name, colour))
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 710 320" style="font: 14px sans-serif">'
    return "\n".join([head, *parts, "</svg>\n"])


def _x(gap_ms: float) -> int:
    return round(_LEFT + (_RIGHT - _LEFT) * min(gap_ms / 1000 / _MOST_S, 1))


def _y(share: float) -> int:
    return round(_BOTTOM - (_BOTTOM - _TOP) * share)


def _text(x: int, y: int, words: str, colour: str = "#333") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}" text-anchor="middle">{words}</text>'
