"""What all plots share: the learners' colours, column-width figures, and legends of plain text."""

from __future__ import annotations

import json
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import xarray as xr

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

WIDTH, HEIGHT = 3.4, 2.5  # inches: one column of a two-column page
FONT_SIZE = 8
GREY = "0.45"
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}

# Okabe and Ito's palette without its yellow, then three of Paul Tol's muted colours.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#882255", "#DDCC77", "#332288"),
)
_CLEAREST = 7  # the later colours are used only once these are taken
_CUSTOMARY = {"psrl": 0, "ucb": 1}
_MARKERS = "os^DvPX<>ph"  # one more than the colours, so a colour that recurs has a new marker
_OWN_AXES = "bayes_psrl"

# The one piece of state: a slice may carry no trace of the learners that it was shown beside.
_slots: dict[str, int] = {}


def learner_styles(results: xr.Dataset, learners: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Return each learner's colour and marker.

    A name hashes to a colour, moves on to the next while that is taken, and keeps it for the life
    of the process. It moves again only if it meets another of its colour in one plot, which takes
    more names than the palette has colours.
    """
    shown = list(learners)
    whole_run = json.loads(results.attrs.get("config", "{}")).get("learners", ())
    company = list(dict.fromkeys([*whole_run, *shown]))
    for name in sorted(company, key=lambda name: name.lower() not in _CUSTOMARY):
        if name not in _slots:
            _slots[name] = _free_slot(name, company)
    for i, name in enumerate(shown):
        if _slots[name] in [_slots[other] for other in shown[:i]]:
            _slots[name] = _free_slot(name, shown)
    return {
        name: {
            "color": PALETTE[_slots[name] % len(PALETTE)],
            "marker": _MARKERS[_slots[name] % len(_MARKERS)],
            "markersize": 3.5,
        }
        for name in shown
    }


def _free_slot(name: str, company: list[str]) -> int:
    """Choose the least used slot that none of the company holds; past the palette if need be."""
    start = _CUSTOMARY.get(name.lower(), zlib.crc32(name.encode()))
    used, held = Counter(_slots.values()), {_slots.get(other) for other in company}
    slots = [(start + i) % _CLEAREST for i in range(_CLEAREST)]
    free = [slot for slot in [*slots, *range(_CLEAREST, len(PALETTE))] if slot not in held]
    return min(free, key=lambda slot: used[slot]) if free else max(used) + 1


def dashes(rank: int, count: int) -> Any:
    """Return the line style of the rank-th of `count` team sizes: the largest is solid."""
    if rank == count - 1:
        return "-"
    length, dots = 3 + 3 * ((rank - 1) // 3), (rank - 1) % 3
    return (0, (length, 1.2) + (1, 1.2) * dots) if rank else (0, (1, 1.2))


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis in plain numbers, between the powers of ten too if it is short."""

    def between(value: float, _: float) -> str:
        low, high = sorted(axis.get_view_interval())
        named = high < 4 * low or (high < 50 * low and f"{value:e}"[0] in "25")
        return f"{value:g}" if named else ""

    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(between)
    axis.set_tick_params(which="minor", pad=5)  # in line with the major labels


def new_figure(width: float = WIDTH) -> Figure:
    """Open a pyplot figure, which a notebook or `plt.show` displays."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, HEIGHT), layout="constrained")


def own_axes(figure: Figure, *position: int) -> Axes:
    """Add axes in the package's style. Only such axes may resize their figure."""
    ax = figure.add_subplot(*position, gid=_OWN_AXES)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(which="both", labelsize=FONT_SIZE)
    for text in (ax.xaxis.label, ax.yaxis.label, ax.xaxis.offsetText, ax.yaxis.offsetText):
        text.set_fontsize(FONT_SIZE)
    return ax


def axes(ax: Axes | None) -> Axes:
    """Return the user's axes, or those of a new figure."""
    return own_axes(new_figure()) if ax is None else ax


def line_key(color: str = GREY, **style: Any) -> Any:
    """Make a line for a legend, grey by default."""
    from matplotlib.lines import Line2D

    return Line2D([], [], color=color, **style)


def band_key() -> Any:
    """Make a shaded patch for a legend."""
    from matplotlib.patches import Patch

    return Patch(color=GREY, alpha=0.3, linewidth=0)


def bar_key(marker: str = "|") -> Any:
    """Make an error bar for a legend."""
    return line_key(marker=marker, markersize=9, linestyle="none")


def legend(ax: Axes, entries: Iterable[tuple[str, Any]], height: float = HEIGHT) -> None:
    """Add (label, handle) entries to the legend, the labels exactly as typed.

    On the package's own axes it sits below the data, in a figure of `height` plus its own.
    """
    from matplotlib.transforms import offset_copy

    old = ax.get_legend()
    kept = zip([t.get_text() for t in old.texts], old.legend_handles, strict=True) if old else ()
    handles = dict([*kept, *entries])
    place: dict[str, Any] = {"loc": "best", "framealpha": 0.7, "edgecolor": "none"}
    if ax.get_gid() == _OWN_AXES:
        columns = 2 if max(map(len, handles)) <= 20 else 1
        figure: Any = ax.figure
        under_label = offset_copy(ax.transAxes, figure, y=-28, units="points")
        place = {"loc": "upper right", "bbox_to_anchor": (1, 0), "bbox_transform": under_label}
        place |= {"ncols": columns, "frameon": False}
        figure.set_figheight(height + 0.15 * -(-len(handles) // columns))
    # Blank labels first: Matplotlib drops those that start with "_" and typesets those with "$".
    box = ax.legend(
        handles.values(),
        [""] * len(handles),
        fontsize=FONT_SIZE,
        labelspacing=0.3,
        columnspacing=1,
        handlelength=2.4,
        handletextpad=0.5,
        borderaxespad=0.2,
        **place,
    )
    for text, label in zip(box.texts, handles, strict=True):
        text.set(text=label, **AS_TYPED)
