"""The logistic distribution, and the odds that it stands for."""

import numpy as np
import polars as pl
from scipy.stats import logistic

from oddsmith.lab.results import Study
from oddsmith.present.plots.style import figure_of, legend, line_style, panels

SHAPES = ((0.0, 1.0), (0.0, 0.5), (0.0, 2.0), (2.0, 1.0))
_PANELS = {
    "cdf": "Distribution function F(x)",
    "density": "Density f(x)",
    "odds": "Odds F / (1 − F)",
    "log_odds": "Log odds (x − μ) / γ",
}


def run() -> Study:
    curves = [_curve(location, scale) for location, scale in SHAPES]
    with panels(2, 2, size=(4.0, 2.6), sharex=True) as axes:
        for ax, (name, title) in zip(axes, _PANELS.items(), strict=True):
            for index, ((location, scale), curve) in enumerate(zip(SHAPES, curves, strict=True)):
                ax.plot(curve["x"], curve[name], label=f"μ = {location:g}, γ = {scale:g}", **line_style(index))
            ax.set_title(title)
        axes[2].set(ylim=(0, 10), xlabel="x")
        axes[3].set(xlabel="x")
        legend(axes[0])
    peaks = [curve.row(int(curve["density"].to_numpy().argmax()), named=True) for curve in curves]
    heights = ", ".join(f"{peak['density']:.3g} for γ = {peak['scale']:g}" for peak in peaks[:3])
    slopes = ", ".join(f"{np.polyfit(curve['x'], curve['log_odds'], 1)[0]:.3g}" for curve in curves[:3])
    finding = (
        f"The density peaks at μ, where F is {peaks[0]['cdf']:g}. Its height is 1/(4γ): {heights}. The log odds are "
        f"straight lines of slope 1/γ ({slopes}), which is why a logistic regression is linear in them."
    )
    return Study("distribution", pl.concat(curves), figure_of(axes[0]), finding)


def _curve(location: float, scale: float) -> pl.DataFrame:
    x, shape = np.arange(-80, 81) / 10, logistic(location, scale)
    log_odds = shape.logcdf(x) - shape.logsf(x)
    figures = {"cdf": shape.cdf(x), "density": shape.pdf(x), "odds": np.exp(log_odds), "log_odds": log_odds}
    return pl.DataFrame({"location": location, "scale": scale, "x": x} | figures)
