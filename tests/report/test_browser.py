"""The pages, in a real Chromium."""

import shutil

import pytest

from tests.support.environments import ROOT, SAMPLES, unavailable
from tests.support.helpers import cli

pytestmark = pytest.mark.services
LEAK = SAMPLES / "nfm_leak"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or unavailable("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a command's report, and fails the test on any error, dialog or request."""
    trouble, report = [], tmp_path / "report.html"

    def open_report(command, *arguments, **options):
        assert cli(command, "-o", report, *arguments).returncode == 0
        page = browser.new_page(viewport={"width": 1280, "height": 800}, **options)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        page.on("request", lambda request: request.url == report.as_uri() or trouble.append(request.url))
        page.goto(report.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
        return page

    yield open_report
    assert trouble == []


def test_findings_come_before_the_forecast(visit):
    page = visit("audit", LEAK)
    assert page.locator("main > *").first.inner_text().startswith("warning graph-growth")
    assert page.locator("figcaption").all_inner_texts()[2].startswith("Forecast: 2 GiB near step")


def test_light_and_dark(visit):
    pages = [visit("audit", SAMPLES, color_scheme=scheme) for scheme in ("light", "dark")]
    assert len({page.evaluate("getComputedStyle(document.body).backgroundColor") for page in pages}) == 2
    assert pages[0].locator(".sheet tbody tr").last.inner_text().split()[0] == "ok"


def test_zoom(visit):
    page = visit("size", LEAK)
    top = page.locator("#icicle button").first
    page.locator("#icicle button", has_text="sparse_feature").click()
    assert top.inner_text().startswith("sparse_feature_embedding_item")
    top.click()
    assert top.inner_text().startswith("Whole graph")


def test_sort_and_filter(visit):
    sheet = visit("size", LEAK).locator(".sheet", has_text="By op")

    def counts():
        return [int(text) for text in sheet.locator("tbody tr:visible td:last-child").all_inner_texts()]

    unsorted = counts()
    for descending in (True, False):
        sheet.locator("th", has_text="Ops").click()
        assert counts() == sorted(unsorted, reverse=descending) != unsorted
    sheet.locator("input").fill("sparsetodense")
    assert counts() == [5]


def test_names_stay_text(visit, hostile):
    for arguments in (["audit", hostile], ["size", hostile], ["diff", *sorted(hostile.iterdir())]):
        page = visit(*arguments)
        assert page.locator("img, i, main script").count() == 0
        assert all(words in page.inner_text("body") for words in ("<i>&'run", "模型", "{{7*7}}"))


def test_the_corpus(visit, corpus):
    assert visit("audit", corpus).locator("h2.folder").count() == 3
    assert visit("size", corpus / "savedmodel-tfdf").locator(".drawing .node").count() > 5


@pytest.mark.versions("1.15")
def test_a_trace(visit, tensorflow):
    page = visit("trace", "--python", tensorflow.python, ROOT / "examples" / "leaking_loop.py")
    assert page.locator("figcaption").all_inner_texts() == ["Resident memory", "Time per step"]
    assert "tf.convert_to_tensor(TABLE)" in page.locator(".finding").first.inner_text()
