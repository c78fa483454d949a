import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import askew
from askew.report.plots.canvas import MOST_ORDINARY, to_bytes


def drawn(figure):
    """The points of each labelled line, after the figure has really been rendered."""
    assert to_bytes(figure, "png", 40).startswith(b"\x89PNG")
    return {line.get_label(): line.get_xydata() for ax in figure.axes for line in ax.lines}


@pytest.fixture
def prices(rng):
    frame = pd.DataFrame(rng.normal(size=(400, 2)), columns=[r"cost $\frac$ in $", "b"])
    frame.iloc[7] = [7, 7]
    return frame.assign(group=np.arange(400) % 2)


@pytest.mark.parametrize("kind", [None, "box", "histogram", "scatter", "expected", "scores"])
@pytest.mark.parametrize(
    "options", [{}, {"method": "zscore"}, {"method": "lof", "by": "group"}, {"time": True}], ids=str
)
def test_every_kind_shows_the_outliers_on_given_axes(prices, kind, options):
    ax = Figure().add_subplot()
    assert askew.scan(prices, **options).plot(kind, ax=ax) is ax.figure
    assert drawn(ax.figure).keys() & {"outlier", "off the scale", "spike or dip"}


def test_fences_and_eps_are_where_the_method_put_them(prices):
    result = askew.scan(prices, "iqr", columns="b")
    assert drawn(result.plot("box", action="clip"))["fences"][0, 0] == result.details["b"]["low"]
    result = askew.scan(prices, askew.DBSCAN(eps=0.3))
    points = drawn(result.plot())
    assert (len(points["border"]), len(points["noise"])) == ((result.details["roles"] == "border").sum(), result.count)
    assert drawn(result.plot("distances"))["eps = 0.3"][0, 1] == 0.3


def test_ordinary_rows_are_thinned_and_outliers_are_not(rng):
    result = askew.scan(rng.normal(size=(60_000, 2)), "iqr")
    points = drawn(result.plot("scatter"))
    assert (len(points["ordinary"]), len(points["outlier"])) == (MOST_ORDINARY, result.count)


def test_comparisons_and_impact(prices):
    comparison, impact = askew.compare(prices, ["auto", "iqr"]), askew.impact(prices, target="b")
    assert len(drawn(comparison.plot())["this method alone"]) == len(comparison.only["iqr"])
    assert sum(bar.get_width() for bar in comparison.plot("counts").axes[0].patches) == sum(comparison.counts.values())
    line = drawn(impact.plot())["with the outliers"]
    assert np.polyfit(*line.T, 1)[0] == pytest.approx(impact.coefficients["with"][1])
    assert drawn(impact.plot("influence"))["influential, alone or with others"][:, 0].tolist() == [7]
    assert len(impact.plot("strategies").axes[0].containers) == 6


@pytest.mark.parametrize(
    ("kind", "message"), [("pie", "Unknown plot"), ("series", "with time"), ("distances", "dbscan")]
)
def test_a_kind_that_does_not_fit(prices, kind, message):
    with pytest.raises(askew.AskewError, match=message):
        askew.scan(prices).plot(kind)


@pytest.mark.parametrize("verb", [["scan"], ["compare", "-m", "iqr,mad"], ["impact"]])
def test_the_command_writes_both(command, orders, tmp_path, verb):
    assert command(*verb, orders, "--plot", "out.svg", "--report", "out.html", cwd=tmp_path).returncode == 0
    assert "<svg" in (tmp_path / "out.svg").read_text("utf-8")
    assert "holds rows of the data" in (tmp_path / "out.html").read_text("utf-8")
