import shutil

import numpy as np
import polars as pl
import pytest

import askew
from askew.report import page as pages

ATTACK = '<img src=x onerror="document.title=1"></script>[red]$'


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report. It must make no request, and raise no error, while the test runs."""
    page, troubles = browser.new_page(), []
    page.on("request", lambda request: request.url.endswith("report.html") or troubles.append(request.url))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", troubles.append)

    def open_report(result):
        result.report(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert troubles == []


def lines(page):
    return [int(text) for text in page.locator("#findings tbody tr:visible .place").all_inner_texts()]


def download(page, path):
    with page.expect_download() as pending:
        page.locator("#download").press("Enter")
    pending.value.save_as(path)


def test_the_first_screen_and_a_phone(opened, orders):
    page = opened(result := askew.scan(orders))
    assert page.inner_text("h1") == str(result).splitlines()[0]
    for part in (".means", "figure", "article[data-group] >> nth=-1"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 720
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_sorting_filtering_and_searching_by_keyboard(opened, orders):
    page = opened(askew.scan(orders))
    every, header = sorted(lines(page)), page.get_by_role("button", name="Line")
    header.press("Enter")
    assert lines(page) == every == [42, 119, 205, 312, 312, 457, 530]
    header.press("Space")
    assert lines(page) == every[::-1]
    page.locator("#search").focus()
    page.keyboard.type("swap")
    assert lines(page) == [312, 312]
    page.fill("#search", "")
    page.keyboard.press("Tab")
    page.keyboard.type("measurement")
    assert (lines(page), page.inner_text("#showing")) == ([119], "Showing 1 of 7")


def test_decisions_go_from_the_page_to_the_right_file(opened, command, orders, tmp_path):
    page = opened(askew.scan(orders))
    page.get_by_label("Decision for the group swapped").select_option("fix")
    page.get_by_label("Decision for line 205").select_option("fix")
    page.get_by_label("Decision for line 530").select_option("drop")
    row = page.locator("tr", has_text="days_to_deliver = 5.6")
    row.locator(".action").select_option("fix")
    row.locator(".fix").fill("2.5")
    row.locator(".cause").select_option("experimental")
    download(page, tmp_path / "decisions.csv")
    assert command("clean", orders, "--decisions", "decisions.csv", "-o", "out.csv", cwd=tmp_path).returncode == 0
    wanted = pl.read_csv(orders)
    wanted[310, "total"], wanted[310, "weight_kg"] = wanted[310, "weight_kg"], wanted[310, "total"]
    wanted[203, "days_to_deliver"], wanted[455, "days_to_deliver"] = None, 2.5
    assert pl.read_csv(tmp_path / "out.csv").equals(wanted.filter(pl.col("order_id") != 1529))
    assert "experimental" in pl.read_csv(tmp_path / "out.csv.changes.csv")["cause"]


def test_a_group_decision_reaches_the_findings_left_out(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MOST_SHOWN", 15)
    pl.DataFrame({"=x": np.r_[np.arange(200.5, 400), [-999] * 40]}).write_csv(source := tmp_path / "in.csv")
    page = opened(askew.scan(source))
    assert "leaves out 25 findings of 40" in page.inner_text("main")
    page.get_by_label("Decision for the group").select_option("drop")
    download(page, tmp_path / "decisions.csv")
    assert "'=x" in (tmp_path / "decisions.csv").read_text()
    assert askew.clean(source, output=tmp_path / "out.csv", decisions=tmp_path / "decisions.csv").counts == {"drop": 40}


@pytest.mark.parametrize(
    "verb",
    [
        askew.scan,
        lambda path: askew.compare(path, ["iqr", askew.ZScore(99)]),
        lambda path: askew.impact(path, target=ATTACK),
    ],
)
def test_markup_stays_text(opened, tmp_path, rng, verb):
    table = pl.DataFrame({ATTACK: np.r_[rng.normal(size=99), 90], "x": rng.normal(size=100), "y": [ATTACK, "b"] * 50})
    table.write_parquet(source := tmp_path / "<b>bold.parquet")
    page = opened(result := verb(source))
    assert page.inner_text("h1").startswith("<b>bold.parquet: ")
    assert ATTACK in page.inner_text("main")
    assert page.locator("img[src=x], h1 b").count() == 0
    assert ATTACK in str(result)
    page.set_content(result._repr_html_())
    assert page.inner_text("div").startswith("<b>bold.parquet: ")
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("options", [{}, {"time": True}, {"method": "dbscan"}])
@pytest.mark.parametrize("odd", [0, 30, np.inf])
def test_other_results_open(opened, rng, options, odd):
    result = askew.scan(np.r_[rng.normal(size=150), odd, rng.normal(size=150)], **options)
    assert opened(result).locator("#findings tbody tr").count() == len(result.findings)


def test_a_report_never_overwrites_its_input(orders, tmp_path):
    source = shutil.copy(orders, tmp_path)
    with pytest.raises(askew.AskewError, match="is the input"):
        askew.scan(source).report(source)
