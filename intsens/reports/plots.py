"""Plots of sensitivity indices. Each returns a Matplotlib Figure, and none touches pyplot's state."""

from __future__ import annotations  # so that `inspect.signature` needs none of the TYPE_CHECKING names

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from intsens.analyses.indices import Indices
from intsens.errors import InputError, one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOUR, _PALE = "#1f5f9e", "#a9c8e8"
_MOST_PANELS = 64
_PLAIN: dict[str, Any] = {"parse_math": False}  # a name is text, whatever dollar signs it has


def _panels(count: int, columns: int, size: tuple[float, float], **shared: Any) -> tuple[Figure, list[Any]]:
    from matplotlib.figure import Figure

    if count > _MOST_PANELS:
        raise InputError(f"{count:,} panels are too many for one figure; choose up to {_MOST_PANELS} by name")
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(size[0] * columns, 4.5), size[1] * rows + 0.7), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].xaxis.set_tick_params(labelbottom=True)
    return figure, axes[:count]


def _chosen(indices: Indices, names: Sequence[str] | None, sizes: np.ndarray, top: int) -> np.ndarray:
    """The named indices, or the `top` largest in their own order."""
    if names is None:
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}")
        return np.sort(np.argsort(-sizes, kind="stable")[:top])
    names = [names] if isinstance(names, str) else names
    if unknown := [name for name in names if name not in indices.names] or not names:
        raise InputError(f"choose among the indices' names, such as {indices.names[0]!r}; got {unknown}")
    return np.array([indices.names.index(name) for name in names])


def _short(name: str) -> str:
    name = one_line(name)
    return name if len(name) <= 32 else f"{name[:12]}…{name[-19:]}"


def _caption(indices: Indices) -> str:
    return f"sensitivity index ({indices.extension}, N = {indices.parts})"


def curves(
    indices: Indices, t: Any = None, *, output: int = 0, names: Sequence[str] | None = None, top: int = 16
) -> Figure:
    """Each index over a sweep of points, as in Figure 1 of Ochnio and de Angelis. The band is the enclosure.

    By default t is the one input that changes along the sweep, or else the point's number.
    """
    if indices.points is None or indices.points.ndim != 2:
        raise InputError("curves need parameter indices at a list of points, not reduced")
    indices.place(output, 0)
    moving, label = np.flatnonzero(np.ptp(indices.points, axis=0)), "t"
    if t is None and len(moving) == 1:
        t = indices.points[:, moving[0]]
    elif t is None:
        t, label = range(len(indices.points)), "point"
    if (t := np.asarray(t, dtype=float).ravel()).shape != indices.points.shape[:1]:
        raise InputError(f"there are {len(indices.points):,} points, but {len(t):,} values of t")
    order, values, defined = np.argsort(t), indices.values[:, output], indices.defined[:, output, None]
    chosen = _chosen(indices, names, np.where(defined, values.hi, 0).max(axis=0), top)
    figure, axes = _panels(len(chosen), 4, (2.3, 1.6), sharex=True, sharey=True)
    for panel, i in zip(axes, chosen, strict=True):
        lo, hi = (np.where(defined[:, 0], end[:, i], np.nan)[order] for end in (values.lo, values.hi))
        panel.fill_between(t[order], lo, hi, color=_PALE, linewidth=0)
        panel.plot(t[order], (lo + hi) / 2, color=_COLOUR, linewidth=1.4, marker="." if len(t) < 25 else None)
        panel.set_title(_short(indices.names[i]), fontsize=9, **_PLAIN)
        panel.grid(alpha=0.25)
    figure.supxlabel(label, fontsize=10)
    figure.supylabel(_caption(indices), fontsize=10)
    return figure


def bars(
    indices: Indices,
    *,
    output: int = 0,
    point: int | None = None,
    names: Sequence[str] | None = None,
    top: int = 20,
) -> Figure:
    """The largest indices. A dark bar is proved, and the whisker after it spans the enclosure."""
    place = indices.place(output, point)
    lo, hi = indices.values.lo[place], indices.values.hi[place]
    figure, (panel,) = _panels(1, 1, (6.4, 1.0))
    if not indices.defined[place]:
        panel.text(0.5, 0.5, "The output is not proved to vary, so it has no indices.", ha="center")
        panel.set_axis_off()
        return figure
    chosen = _chosen(indices, names, lo + hi, top)
    chosen = chosen[np.argsort(-(lo + hi)[chosen], kind="stable")]
    lo, hi, rows = lo[chosen], hi[chosen], np.arange(len(chosen))
    figure.set_figheight(0.28 * len(rows) + 0.9)
    panel.barh(rows, hi, color=_PALE)
    panel.barh(rows, lo, color=_COLOUR)
    panel.errorbar(lo, rows, xerr=[0 * lo, hi - lo], fmt="none", ecolor="black", capsize=3, linewidth=1)
    panel.set_yticks(rows, [_short(indices.names[i]) for i in chosen], **_PLAIN)
    panel.set(xlabel=_caption(indices), xlim=(0, None), ylim=(len(rows) - 0.4, -0.6))
    panel.spines[["top", "right"]].set_visible(False)
    return figure


def heat_maps(
    indices: Indices, *, output: int = 0, point: int | None = None, names: Sequence[str] | None = None
) -> Figure:
    """The middle of each parameter's enclosure, with a panel for each tensor, on one logarithmic scale."""
    from matplotlib.colors import LogNorm

    place, tensors = indices.place(output, point), indices.by_tensor()
    if unknown := [name for name in names or () if name not in tensors]:
        raise InputError(f"the network has no tensor {unknown[0]!r}")
    if not indices.defined[place]:
        return bars(indices, output=output, point=point)
    shown = {name: np.atleast_2d(tensors[name][place].mid) for name in names or tensors}
    most = max(max(values.max() for values in shown.values()), 1e-12)
    scale = LogNorm(most * 1e-4, most, clip=True)
    figure, axes = _panels(len(shown), 4 if len(shown) > 6 else 2, (3.6, 2.2))
    for panel, (name, values) in zip(axes, shown.items(), strict=True):
        cells = np.maximum(values.reshape(len(values), -1), most * 1e-4)
        picture = panel.imshow(cells, norm=scale, cmap="Blues", aspect="auto")
        panel.set_title(_short(name), fontsize=9, **_PLAIN)
        panel.locator_params(integer=True, min_n_ticks=1, nbins=5)
    figure.colorbar(picture, ax=axes, label=_caption(indices), extend="min", aspect=30)
    return figure


def pinching_curves(
    indices: Indices,
    *,
    output: int = 0,
    point: int | None = None,
    names: Sequence[str] | None = None,
    top: int = 16,
) -> Figure:
    """The output's width over each slice, under its whole width. The index is the share between the two."""
    if indices.pinching is None:
        raise InputError("these indices have no pinching curves; compute them with pinching=True")
    place = indices.place(output, point)
    widths, chosen = indices.pinching[place], _chosen(indices, names, indices.values.mid[place], top)
    figure, axes = _panels(len(chosen), 4, (2.3, 1.8), sharex=True, sharey=True)
    for panel, i in zip(axes, chosen, strict=True):
        panel.stairs(widths.hi[i], color=_PALE, fill=True)
        panel.stairs(widths.lo[i], color=_COLOUR, fill=True)
        panel.axhline(indices.width.mid[place], color="black", linestyle="--", linewidth=1)
        panel.set_title(_short(indices.names[i]), fontsize=9, **_PLAIN)
    figure.supxlabel("slice", fontsize=10)
    figure.supylabel("output width", fontsize=10)
    return figure
