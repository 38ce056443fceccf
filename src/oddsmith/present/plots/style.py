"""The one style of every picture. It is set on the artists themselves, so no global setting changes.

with drawing(ax) as ax:         # or: with panels(2) as (left, right):
    ax.plot(x, y, label=name)
    legend(ax)
png(figure_of(ax))
"""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogFormatterSciNotation, NullFormatter

from oddsmith.errors import OddsmithError
from oddsmith.tables import printable

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, ORANGE = COLOURS[:2]
INK, GREY, FAINT = "#222222", "#777777", "#E8E8E8"
DASHES = ("-", "--", ":", "-.")
MARKERS = ("o", "^", "s", "D", "v", "P", "X")

SIZE = (5.6, 4.0)
"""Of a picture or a panel, in inches."""
FONT_SIZE = 9
DOTS_PER_INCH = 200

_CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "SimHei",
    "Noto Sans CJK JP",
    "Arial Unicode MS",
)


class Picture(Figure):
    """A figure that shows itself in a notebook, which one made without pyplot would not."""

    def _repr_png_(self) -> bytes:
        return png(self, 110)


@contextmanager
def drawing(ax: Axes | None = None, size: tuple[float, float] = SIZE) -> Iterator[Axes]:
    """Yield `ax`, or the axes of a new figure. Whatever the block writes there is drawn as typed."""
    if ax is None:
        ax = _new_figure(size).add_subplot()
    elif not isinstance(ax, Axes):
        raise OddsmithError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}. Leave it out for a new figure.")
    _prepare(ax)
    yield ax
    _letter(ax)


@contextmanager
def panels(columns: int, rows: int = 1, size: tuple[float, float] = (4.2, 3.6), **sharing: Any) -> Iterator[list[Axes]]:
    """Like `drawing`, for a new figure with a grid of panels, each of this size, row by row."""
    figure = _new_figure((size[0] * columns, size[1] * rows))
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for ax in axes:
        _prepare(ax)
    yield axes
    for ax in figure.axes:
        _letter(ax)
    _as_typed(figure.texts)


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def line_style(index: int) -> dict[str, Any]:
    """The colour of the nth line, and dashes once the colours have run out."""
    turn, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": DASHES[turn % len(DASHES)]}


def legend(ax: Axes, *handles_and_labels: Any, **options: Any) -> None:
    """Matplotlib's legend in this style. It hides labels that begin with "_" unless they are passed to it."""
    plain = {"fontsize": FONT_SIZE - 1, "title_fontsize": FONT_SIZE - 1, "edgecolor": "none", "framealpha": 0.85}
    ax.legend(*handles_and_labels, **plain | options)


def plain_numbers(axis: Axis) -> None:
    """Label a logarithmic axis 0.01, 1 and 1,000 rather than with powers of ten."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}".replace("e+0", "e").replace("e-0", "e-")))
    axis.set_minor_formatter(NullFormatter())


def png(figure: Figure, dots_per_inch: int = DOTS_PER_INCH) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dots_per_inch)
    return buffer.getvalue()


@cache
def fonts() -> list[str]:
    """Matplotlib's own font, and an installed one for the Chinese characters that it lacks."""
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in _CHINESE_FONTS if name in installed][:1]]


def _new_figure(size: tuple[float, float]) -> Figure:
    return Picture(figsize=size, layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.07), facecolor="white")


def _prepare(ax: Axes) -> None:
    ax.set_prop_cycle(color=COLOURS)
    ax.set_facecolor("white")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set(color=GREY, linewidth=0.8)
    ax.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=FONT_SIZE, labelfontfamily=fonts())
    ax.set_axisbelow(True)
    ax.grid(color=FAINT, linewidth=0.6)


def _letter(ax: Axes) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        # Its powers of ten are mathematics, which is about to be turned off.
        if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):
            plain_numbers(axis)
        axis.label.set(fontsize=FONT_SIZE + 1, color=INK)
    ax.title.set(fontsize=FONT_SIZE + 2, color=INK)
    _as_typed(ax.findobj(Text))


def _as_typed(texts: Iterable[Text]) -> None:
    for text in texts:
        text.set(text=printable(text.get_text(), keep="\n"), parse_math=False, usetex=False, fontfamily=fonts())
