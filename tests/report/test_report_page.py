"""measurement.html in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.lab import ROOT
from support.runs import LOST, TRIALS, all_text, cell, run, unavailable

from harness.report import files, saved
from harness.results import Cell, Finding, Section, Span, Timeline

pytestmark = pytest.mark.xdist_group("browser")

EXTRA = Finding("drift.column-extra", "error", "orders", "column note is only in the upgraded store", "It is harmless.")
MIXED = run(
    cell(findings=[EXTRA]),
    unavailable(),
    cell("v2", findings=[LOST], **TRIALS),
    missing=(Cell("v2", "single", "mysql"),),
    incomplete=True,
)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None)
    assert path, "These tests need Chromium on PATH: apt-get install chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    """Every page must load nothing else, and raise no error or dialog."""
    contexts, trouble, file = [], [], tmp_path / "page.html"

    def open_page(measurement, fragment="", **options):
        file.write_text(files.render(measurement, "html"), encoding="utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or trouble.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri() + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []


def test_the_grid_says_each_verdict_in_words_and_the_bars_are_to_scale(opened):
    page = opened(MIXED)
    expect(page.locator("h1")).to_contain_text("1 of 4 cells fails")
    tiles = [" ".join(text.split()[1:]) for text in page.locator(".grid tbody td").all_inner_texts()]
    assert tiles == ["pass", "unavailable", "fail 1 error", "missing"]
    row = page.locator("#cell-v1-single-sqlite > summary")
    expect(row).to_contain_text("Nullable columns1 → 0 NULL rows40 → 0 Drift8 → 1")
    before, after = (bar.bounding_box()["width"] for bar in row.locator(".bars").nth(2).locator("i").all())
    assert before == pytest.approx(8 * after, rel=0.05)


def test_the_keyboard_alone_reaches_a_cell_and_all_its_detail(opened):
    page = opened(MIXED)
    for key in ("Tab", "Tab", "Enter"):  # past the skip link, to the first tile
        page.keyboard.press(key)
    expect(page.locator("#cell-v1-single-sqlite > summary")).to_be_focused()
    inside = page.locator("#cell-v1-single-sqlite")
    for text in ("It is harmless.", "nullable → NOT NULL", "Applied 0042."):
        expect(inside.get_by_text(text)).to_be_hidden()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(inside.get_by_text(text)).to_be_visible()


def test_a_failing_cell_is_open_with_its_findings_and_points_even_without_scripts(opened):
    inside = opened(MIXED, java_script_enabled=False).locator("#cell-v2-single-sqlite")
    assert "2 rows lost: id=7, id=9" in inside.inner_text()
    assert [row.split("\t") for row in inside.locator(".crash tbody tr").all_inner_texts()] == [
        ["3", "recovered", "ALTER TABLE orders", ""],
        ["77", "failed in the retry", "DROP INDEX i", "no index i"],
    ]


def test_the_filter_hides_clean_cells_until_a_link_leads_to_one(opened):
    page = opened(MIXED)
    page.get_by_role("checkbox").press("Space")
    expect(page.locator(".cell:visible")).to_have_count(2)
    page.get_by_role("link", name="v1, single, sqlite: pass").click()
    expect(page.locator("#cell-v1-single-sqlite .inside")).to_be_visible()


def test_text_stays_text(opened):
    text = "\"'><img src=x onerror=alert(1)></pre></script><script>alert(2)</script>{{ 7*7 }}"
    page = opened(all_text(text))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.locator("pre").first.text_content() == text


@pytest.mark.nightly
@pytest.mark.parametrize("width", [1280, 390])
def test_the_whole_matrix_and_long_names_fit_the_window(opened, width):
    for measurement in (saved.read(ROOT / "reports"), all_text("n" * 300)):
        page = opened(measurement, f"#cell-{measurement.cells[0].id}", viewport={"width": width, "height": 800})
        assert page.locator("a.tile").count() == len(measurement.cells)
        expect(page.locator(".inside").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(
    ("measurement", "headline"),
    [
        (run(cell()), "✓</span> The upgrade passes"),
        (run(cell(), unavailable()), "✓</span> 1 of 2 cells passes; the rest did not run"),
        (run(cell(), unavailable(), named_engines=("mysql",)), "!</span> The run gives no verdict"),
        (run(cell(), incomplete=True), "?</span> The run is incomplete"),
        (run(cell(), findings=(LOST,)), "✕</span> The suite has an error"),
        (run(cell(), findings=(Finding("suite.idle-declaration", "warning", "t", "Idle."),)), "The upgrade passes"),
        (run(), "!</span> The run gives no verdict"),
    ],
)
def test_the_headline_is_a_pass_only_when_the_run_is(measurement, headline):
    assert f"{headline}</h1>" in files.render(measurement, "html")


def test_a_timeline_puts_each_bar_in_its_lane_under_its_statements(opened):
    spans = (Span("job", 0, 3, "brief", "unknown"), Span("<b>item", 2, 3, '"><script>alert(1)</script>', "fail"))
    section = Section("Locks", "two tables", timeline=Timeline(("one", "two", "three", "<i>four"), spans))
    page = opened(run(cell(trials={"locks": section})))
    assert page.locator(".timeline > span").all_inner_texts() == ["Statement", "<b>item", "job"]
    half, whole = (bar.bounding_box() for bar in page.locator(".lane i").all())
    assert half["width"] == pytest.approx(whole["width"] / 2, abs=2)
    assert half["x"] == pytest.approx(page.locator(".lane small").nth(2).bounding_box()["x"], abs=1)


def test_advice_needs_attention_and_fails_nothing(opened):
    advice = Finding("locks.no-timeout", "advice", None, "no lock timeout")
    page = opened(run(cell(findings=[advice]), cell("v2")))
    expect(page.locator("h1")).to_contain_text("All 2 cells pass")
    expect(page.locator("h2", has_text="Advice")).to_be_visible()
    expect(page.locator(".cell.attention > summary")).to_contain_text("advice")
