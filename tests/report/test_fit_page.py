import html
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot

import swarmclust
from swarmclust import plot
from swarmclust.cli import app

X = np.random.default_rng(0).normal(np.arange(60)[:, None] % 3 * np.full(200, 9))


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(names, *flags):
        frame = pl.DataFrame(X[:, : len(names)], schema=names, orient="row")
        frame.with_columns(kind=np.tile(["<b>", "x", "y"], 20)).write_csv("my <i>.csv")
        app(["fit", "my <i>.csv", "--report", "r.html", *flags], result_action="return_value")
        return Path("r.html").read_text(encoding="utf-8")

    return make


def test_users_text_stays_text_and_nothing_is_fetched(page):
    text = page(["<script>alert(1)</script>", "年收入 $\\bad$"])
    assert not re.search("<(script|b|i)>", text)
    assert "&lt;script&gt;alert(1)" in text
    assert "年收入 $\\bad$</text>" in text
    assert not re.search(r'(src|href)="(?!data:|#)|https?://', text)


def test_a_notebook_shows_the_cards_with_users_text_as_text():
    frame = pl.DataFrame({"<script>": X[:, 0], "b": X[:, 1], "kind": ["<b>", "x", "y"] * 20})
    text = swarmclust.segment(frame, 3)._repr_html_()
    assert text.count("<article") == 3
    assert "&lt;script&gt;" in text
    assert not re.search("<(script|b|html|body)>", text)


@pytest.mark.parametrize(
    ("width", "method", "caption"),
    [
        (1, "swarm-fcm", "fuzzy objective"),
        (200, "density-peaks", "decision graph"),
        (3, "dbscan", "found from the data"),
    ],
)
def test_any_method_and_width(page, width, method, caption):
    text = page([f"c{j}" for j in range(width)], "--method", method)
    assert re.search(caption, text)
    assert len(re.findall(r'<th class="text">c\d+</th>', text)) == width


def test_the_command_repeats_the_run(page):
    text = page(["a b", "it's", "c"], "--columns", "a b,it's", "--seed", "4", "--scale", "robust")
    command = shlex.split(html.unescape(re.search("<code>(.*)</code>", text)[1]))
    Path("r.html").unlink()
    app(command[1:], result_action="return_value")
    assert Path("r.html").read_text(encoding="utf-8") == text


@pytest.mark.parametrize("size", [1, 4, 5])
@pytest.mark.parametrize(
    "flags", ["in.parquet", "in --label diagnosis", "in --json", "in.parquet --scale standard"]
)
def test_small_clusters_keep_their_unused_columns_private(
    tmp_path, monkeypatch, capsys, size, flags
):
    monkeypatch.chdir(tmp_path)
    rows = pl.DataFrame(
        {
            "salary": [30.5 + i for i in range(400)] + [900_000.5] * size,
            "diagnosis": ["flu", "asthma"] * 200 + ["lupus"] * size,
        }
    )
    Path("in").mkdir()
    for name in ("in.parquet", "in/0.parquet"):
        rows.write_parquet(name)
    app(["fit", *flags.split(), "-k", "2", "--report", "r.html"], result_action="return_value")
    printed, text = "".join(capsys.readouterr()), Path("r.html").read_text(encoding="utf-8")
    assert re.search(r"asthma</th><td[^>]*>[45]\d%</td>", text)
    assert ("lupus" in text) == (size == 5)
    if size < 5 or "--json" in flags or "standard" in flags:  # else five may not be a cluster
        assert ("lupus" in printed) == (size == 5 and "--json" not in flags)


def test_single_rows_are_shown_without_their_unused_cells(tmp_path):
    names = [f"person {number}" for number in range(60)]
    frame = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "name": names, "ill": ["flu", "gout"] * 30})
    frame[3, "b"] = -9
    swarmclust.segment(frame, 3, columns=["a", "b"]).report(tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    rows = text[text.index("<h2>Typical rows") : text.index("How stable")]
    assert "b is -9" in rows
    assert "person" not in text
    assert not re.search("flu|gout", rows)


def test_a_plot_that_would_show_nothing_is_left_out(tmp_path):
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(600, 40)))
    for frame, k, drawn in [(noise, 20, False), (noise, 1, False), (noise[:, :3], 3, True)]:
        swarmclust.segment(frame, k, effort="fast").report(tmp_path / "r.html")
        text = (tmp_path / "r.html").read_text(encoding="utf-8")
        assert ("How the clusters lie" in text) == drawn
        assert ("There is no scatter plot" in text) == (k == 20)


def test_the_axes_say_what_they_stand_for():
    size, other = np.random.default_rng(0).normal(size=(2, 200))
    frame = pl.DataFrame({"big": 3 * size, "small": -2 * size, "other": other})
    ax = plot.clusters(frame, np.where(other > 2, -1, size > 0))
    assert ax.get_xlabel().startswith("higher big, lower small →\nComponent 1")
    assert ax.get_ylabel().startswith("higher other →")
    assert len(ax.collections[0].get_offsets()) == 200  # with the noise


def test_plots_show_the_models_numbers():
    model = swarmclust.SwarmKMeans("auto", random_state=0).fit(X[:, :2])
    assert plot.convergence(model).lines[0].get_ydata()[-1] == model.history_.cost[-1]
    assert plot.k_scores(model).lines[0].get_xdata().tolist() == model.k_scores_.n_clusters.tolist()
    drawn = plot.clusters(X[:, :2], model.labels_).collections[0].get_offsets()
    assert sorted(drawn.tolist()) == sorted(X[:, :2].tolist())
    with pytest.raises(ValueError, match="auto"):
        plot.k_scores(swarmclust.SwarmKMeans(2).fit(X))


@pytest.mark.parametrize("flags", [(), ("--method", "density-peaks")])
def test_a_page_leaves_no_figure_open_in_pyplot(page, flags):
    before = pyplot.get_fignums()
    assert "<svg" in page(["a", "b", "c"], *flags)
    assert pyplot.get_fignums() == before
