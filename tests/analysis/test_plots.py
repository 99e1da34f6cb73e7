import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from bayes_psrl import analysis
from bayes_psrl.analysis import _style, bounds

PLOTS = [
    analysis.plot_regret,
    analysis.plot_scaling,
    analysis.plot_distribution,
    analysis.plot_comparison,
]
NAMES = ["<b>$x_1$ & 50%", "_hidden", r"$\nosuch{$", '[a], "b"--c']

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(autouse=True)
def _fresh_colours(monkeypatch):
    monkeypatch.setattr(_style, "_slots", {})


def rendered_text(ax):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.BytesIO(), format="svg")
    return [node.text for node in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")]


def keys(ax):
    legend = ax.get_legend()
    return dict(zip([t.get_text() for t in legend.texts], legend.legend_handles, strict=True))


@pytest.mark.parametrize("plot", PLOTS)
def test_names_are_rendered_as_typed(noisy, plot):
    texts = rendered_text(plot(noisy(NAMES, [1, 2])))
    for name in NAMES:
        assert any(name in text for text in texts)


def test_report_keeps_names_and_numbers(noisy, tmp_path):
    results, folder = noisy(NAMES, [1, 2]), tmp_path / "new" / "report"
    written = analysis.report(results, folder)
    assert set(written) == set(folder.iterdir())
    assert {"scaling.pdf", "regret_n2.png", "comparison.tex"} <= {path.name for path in written}
    assert not pyplot.get_fignums()
    table = pd.read_csv(folder / "summary.csv", index_col=[0, 1])
    pd.testing.assert_frame_equal(table, analysis.summary(results), rtol=1e-12)
    for path in folder.glob("*.tex"):
        latex = path.read_text()
        assert r"\textless{}b\textgreater{}\$x\_1\$ \& 50\%" in latex
        assert r"\$\textbackslash{}nosuch\{\$" in latex
        assert "{[}a]" in latex and "-{}-c" in latex and "nan" not in latex


@pytest.mark.parametrize("plot", PLOTS)
def test_plots_use_the_given_axes_and_name_only_the_bands_they_draw(noisy, plot):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(7, 3))
    assert plot(noisy(), ax=left) is left
    assert plot(noisy().isel(replicate=0), ax=right) is right
    assert pyplot.get_fignums() == [figure.number] and figure.get_figheight() == 3
    assert any("95% CI" in label for label in keys(left)) == bool(left.collections)
    assert not any("CI" in label for label in keys(right))


@pytest.mark.parametrize("value", [0, -2])
def test_constant_regret_is_drawn_without_intervals(planted, value):
    results = planted(np.full((2, 2, 5), value))
    for ax in [*(p(results) for p in PLOTS), analysis.plot_distribution(results, kind="density")]:
        assert ax.get_yscale() == "linear"
        assert not any("CI" in text for text in rendered_text(ax))


def test_plots_show_the_numbers_of_the_tables(noisy):
    results = noisy()
    table = analysis.summary(results).loc["a"]
    ax = analysis.plot_scaling(results)
    assert ax.lines[0].get_ydata() == pytest.approx(table["mean"])
    bars = np.array(ax.collections[0].get_segments())
    assert bars[..., 1] == pytest.approx(table[["mean_lb", "mean_ub"]].to_numpy())
    n, theory = ax.lines[-1].get_data()
    assert theory * np.sqrt(n) == pytest.approx(table.loc[1, "mean"])

    x, y = analysis.plot_regret(results).collections[0].get_paths()[0].vertices.T
    assert np.unique(y[x == 40]) == pytest.approx(table.loc[1, ["mean_lb", "mean_ub"]].to_numpy())
    bars = np.array(analysis.plot_comparison(results).collections[0].get_segments())
    assert bars[..., 0] == pytest.approx(
        analysis.compare(results).filter(like="difference_").values
    )
    x, y = analysis.plot_distribution(results, kind="density").lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(1, abs=0.02)


def test_a_learner_keeps_its_colour_across_slices_and_runs(noisy):
    names = [f"learner {i}" for i in range(8)]
    results = noisy(names, [1, 2], replicates=3)
    alone = {
        name: keys(analysis.plot_scaling(results.sel(learner=name).drop_attrs()))[name].get_color()
        for name in reversed(names)
    }
    assert len(set(alone.values())) == len(names)
    other_run = noisy(["new", *names[::-1]], [1], replicates=3)
    for ax in (analysis.plot_regret(results), analysis.plot_distribution(other_run)):
        assert {name: keys(ax)[name].get_color() for name in names} == alone


def test_more_learners_than_colours_stay_distinct(noisy):
    names = [f"learner {i}" for i in range(25)]
    for group in (names[:10], names[10:20]):
        analysis.plot_scaling(noisy(group, [1], replicates=2))
    lines = analysis.plot_scaling(noisy(names, [1], replicates=2)).lines
    assert len({(line.get_color(), line.get_marker()) for line in lines}) == len(names)


def test_bounds_follow_the_paper():
    S, A, H, D, T, n = 4, 9, 15, 7, 100, 25
    assert bounds.episodic(S, A, H)(T, n, total=True) == pytest.approx(
        12 * 15 * 4 * 150 * np.sqrt(np.log(90_000)) + 4
    )
    assert bounds.episodic_dirichlet(S, A, H)(T, n) == pytest.approx(15 * 300 / 25)
    assert bounds.continuing(S, A, D)(T, n) == pytest.approx(7 * 4 * 150 / 25)
    assert bounds.worst_case(S, A, D)(T, n) == pytest.approx(7 * 4 * 150 / 25)
    assert bounds.continuing_dirichlet(S, A, D)(T, n) == pytest.approx(7 * 300 / 25)
    explicit = bounds.episodic_dirichlet_explicit(S, A, H)
    assert explicit(T, 1e16) == pytest.approx(2 * 15 * 16 * 36)
    assert np.isnan([explicit(T, 4), bounds.episodic(S, A, H)(T, 1e9)]).all()
    assert bounds.epochs(S, A, 36, 2) == pytest.approx(36 * 4)
    with pytest.raises(ValueError, match="diameter"):
        bounds.continuing(S, A, np.inf)


@pytest.mark.parametrize("plot", PLOTS[:2])
def test_one_bound_needs_no_list(noisy, plot):
    bound = bounds.episodic(5, 5, 10)
    assert bound.label in keys(plot(noisy(), bounds=bound))


@pytest.mark.parametrize("plot", PLOTS[:2])
def test_bounds_are_laid_over_plots_with_their_caveats(noisy, plot):
    exact, order = bounds.episodic(5, 5, 10), bounds.episodic_dirichlet(5, 5, 10)
    ax = plot(noisy(), bounds=[exact, order], total=True)
    assert ax.lines[-1].get_ydata()[-1] == pytest.approx(10 * np.sqrt(25 * 16 * 40))
    assert {
        "Theorem 3.1 (rewards in [0, 1])",
        "Theorem 3.2, claimed (order only; rewards in [0, 1])",
    } <= keys(ax).keys()
