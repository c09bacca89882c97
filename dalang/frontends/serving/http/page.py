"""The page for a person. It has no script, and reloads itself."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

_SHOWN_ALARMS = 10
_WIDTH, _HEIGHT = 600, 120
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 44rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.5rem } h2 { margin: 0 0 .4rem; font-size: 1rem }
main { display: flex; flex-wrap: wrap; gap: 1rem }
section { flex: 1 1 11rem; padding: .8rem 1rem; border: 1px solid #8885; border-radius: 6px }
#error, #alarms { flex-basis: 100% } p { margin: 0 0 1rem } section p { margin: 0 }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th { text-align: left; font-weight: normal } td { text-align: right; white-space: nowrap }
svg { width: 100%; border-bottom: 1px solid #8888; overflow: visible }
polyline { fill: none; stroke: currentColor; stroke-width: 2 }
.naive { color: #888; stroke-dasharray: 5 4 } .model { color: #2a78d6 } small { color: #888 }
.nominal { color: #1a9850 } .drifting { color: #c77700 } .degraded { color: #d73027 }
"""


def render(status: dict[str, Any], errors: Sequence[tuple[int, float, float]]) -> str:
    counts = ("predicted", "learned", "queued", "pending", "forgotten")
    times = {"median": status["p50_ms"], "p99": status["p99_ms"]}
    timed = [(name, f"{x:.2f} ms") for name, x in times.items() if x is not None]
    codes = [(f"HTTP {code}", count) for code, count in status["responses"].items()]
    parts = {
        "rows": ("Rows", _table((name, status[name]) for name in counts if name in status)),
        "latency": ("Latency", _table(timed + codes)),
    }
    if status["learning"]:
        rejected = ((reason, count) for reason, count in status["rejections"].items() if count)
        parts["rejections"] = "Rejections", _table(rejected)
    if "alarms" in status:
        parts = {"alarms": ("Latest alarms", _alarms(status["alarms"]))} | parts
    elif status["learning"]:
        parts = {"error": ("Recent error", _errors(status, errors))} | parts
    sections = (f'<section id="{x}"><h2>{h}</h2>{body}</section>' for x, (h, body) in parts.items())
    name, health = escape(status["model"]), status["health"]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="refresh" content="5"><title>{name}</title><style>{_STYLE}</style>
<h1>{name}</h1>
<p><b class="{health}">{health.replace("_", " ")}</b> · {escape(status["kind"])},
{status["steps"]:,} steps · {"learning" if status["learning"] else "not learning"}</p>
<main>{"".join(sections)}</main></html>
"""


def _table(rows: Iterable[tuple[str, int | str]]) -> str:
    cells = ((name, f"{x:,}" if isinstance(x, int) else x) for name, x in rows)
    body = "".join(f"<tr><th>{escape(name)}</th><td>{escape(x)}</td></tr>" for name, x in cells)
    return f"<table>{body}</table>" if body else "<p>None so far.</p>"


def _alarms(alarms: list[dict[str, Any]]) -> str:
    return _table(
        (f"row {each['row']:,}: {', '.join(each['channels'])}", f"score {each['score']:.1f}")
        for each in alarms[::-1][:_SHOWN_ALARMS]
    )


def _errors(status: dict[str, Any], earlier: Sequence[tuple[int, float, float]]) -> str:
    now = status["learned"], status["recent_error"], status["naive_error"]
    if None in now:
        return "<p>Not known: it needs rows that have one number or label as their target.</p>"
    text = (
        f'<p><b class="model">model {now[1]:.3g}</b> · '
        f'<b class="naive">naive baseline {now[2]:.3g}</b></p>'
    )
    if not earlier or earlier[0][0] == now[0]:
        return text
    points, first = [*earlier, now], earlier[0][0]
    top = max(max(point[1:]) for point in points) or 1

    def line(name: str, place: int) -> str:
        pairs = (
            f"{_WIDTH * (x[0] - first) / (now[0] - first):.0f},{_HEIGHT * (1 - x[place] / top):.1f}"
            for x in points
        )
        return f'<polyline class="{name}" points="{" ".join(pairs)}"/>'

    caption = f"Learned rows {first:,} to {now[0]:,}; errors from 0 to {top:.3g}"
    return (
        f'{text}<svg viewBox="0 -8 {_WIDTH} {_HEIGHT + 8}" role="img" aria-label="{caption}">'
        f"{line('naive', 2)}{line('model', 1)}</svg><small>{caption}</small>"
    )
