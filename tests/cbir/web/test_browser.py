"""The viewer and the report in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import cbir
from indexer.drawing.phantom import phantom
from tests.cbir.web.phantoms import CASES, MARKUP, ODD_ID
from tests.dicom_files import write_dicom

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH (apt-get install chromium)")
expect.set_options(timeout=30_000)

PHONE = {"width": 375, "height": 800}
FITS = "document.documentElement.scrollWidth <= innerWidth"
DRAGGED = """(files) => {
  const data = new DataTransfer();
  for (const [name, hex] of files) {
    data.items.add(new File([Uint8Array.from(hex.match(/../g), (byte) => parseInt(byte, 16))], name));
  }
  return data;
}"""
ALL_DRAWN = "Promise.all([...document.querySelectorAll('main img')].map((image) => image.decode()))"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, client):
    """The viewer. A script's error, a dialog or a breach of the security policy fails the test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(str(client.base_url))
        yield page
    assert not faults


def upload(page, files):
    page.set_input_files("#files", files)
    expect(page.locator(".result, .refusal").first).to_be_visible()


def test_an_upload_shows_the_result_of_the_library(page, index, phantoms):
    with page.expect_file_chooser() as choosing:
        page.get_by_role("button", name="Choose files").press("Enter")
    choosing.value.set_files(phantoms.new[0])
    result = index.query(phantoms.new[0])
    expect(page.locator(".card .title b")).to_have_text([one.id for one in result.neighbours])
    expect(page.locator(".answer .chip")).to_have_text(result.density)
    expect(page.locator(".card").first).to_contain_text(MARKUP)
    expect(page.locator(".factors li")).to_have_count(6)
    page.evaluate(ALL_DRAWN)
    page.locator(".query").get_by_label("Overlay").uncheck()
    expect(page.locator(".overlay")).to_be_hidden()
    page.set_viewport_size(PHONE)
    assert page.evaluate(FITS)


def test_dropped_dicom_views_are_an_exam(page, tmp_path):
    views = [write_dicom(tmp_path / side, phantom(0.3, 40, laterality=side).pixels, "rle") for side in "LR"]
    dropped = page.evaluate_handle(DRAGGED, [[view.name, view.read_bytes().hex()] for view in views])
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.locator(".exam")).to_contain_text("2 views")
    expect(page.locator(".query")).to_have_count(2)


def test_compare_zooms_windows_and_overlays_by_keyboard(page, phantoms):
    upload(page, phantoms.new[0])
    page.locator(".compare").first.press("Enter")
    film, drawing = page.locator("#neighbour-pane .film"), page.locator("#neighbour-pane .drawing")
    page.evaluate("Promise.all([...document.querySelectorAll('.film')].map((image) => image.decode()))")
    expect(drawing).to_be_hidden()
    for key in "n+o":
        page.keyboard.press(key)
    expect(page.locator("#neighbour-pane b")).to_have_text(page.locator(".card b").nth(1).inner_text())
    expect(film).to_have_css("transform", "matrix(1.25, 0, 0, 1.25, 0, 0)")
    expect(drawing).to_be_visible()
    before = film.screenshot()
    page.get_by_label("Window").fill("60")
    assert film.screenshot() != before
    page.keyboard.press("r")
    expect(film).to_have_css("transform", "matrix(1, 0, 0, 1, 0, 0)")
    page.keyboard.press("Escape")
    expect(page.locator(".compare").first).to_be_focused()


def test_a_filter_searches_again(page, phantoms):
    upload(page, phantoms.new[0])
    page.locator("#filters").get_by_label("Density").select_option("D")
    page.get_by_label("Laterality").select_option("r")
    expect(page.locator(".card .chip")).to_have_text(["D"] * (CASES // 6))
    where = page.get_by_label("Where")
    for condition, text in (("patient=nobody", "No case passes"), ("colour=red", "no case has 'colour'")):
        where.fill(condition)
        where.press("Enter")
        expect(page.locator("main")).to_contain_text(text)
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".card")).to_have_count(10)


def test_browse_by_class_and_search_from_a_case(page):
    page.get_by_role("link", name="Collection", exact=True).click()
    expect(page.locator(".card")).to_have_count(CASES)
    page.get_by_label("Classes").get_by_role("link").nth(1).click()
    expect(page.locator(".card .chip")).to_have_text(["F"] * (CASES // 3))
    page.evaluate(ALL_DRAWN)
    page.get_by_title(f"Search from {ODD_ID}").click()
    expect(page.locator(".result h2")).to_have_text(ODD_ID)
    expect(page.locator(".card").first).to_contain_text("same image")
    page.go_back()
    expect(page.locator(".card")).to_have_count(CASES // 3)


def test_a_bad_file_says_why_and_its_name_stays_text(page):
    upload(page, {"name": "<b>bold<b>.png", "mimeType": "image/png", "buffer": b"words"})
    expect(page.get_by_role("alert")).to_contain_text("<b>bold<b>.png")
    expect(page.get_by_role("alert")).to_contain_text("Not an image")
    upload(page, {"name": "large.png", "mimeType": "image/png", "buffer": bytes(6 * 10**6)})
    expect(page.get_by_role("alert")).to_contain_text("limit of 5 MB")


def test_waiting_and_a_lost_server_are_shown(page, phantoms):
    held = []
    page.route("**/view/query*", lambda route: held.append(route), times=1)
    page.set_input_files("#files", phantoms.new[0])
    expect(page.get_by_role("status").first).to_contain_text("searching")
    while not held:
        page.wait_for_timeout(10)
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".card")).to_have_count(10)


def test_a_report_needs_nothing_else(page, index, phantoms, tmp_path):
    report, requests = tmp_path / "report.html", []
    cbir.write_report(index.query_many(phantoms.new, pictures=True), report)
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size(PHONE)
    page.goto(report.as_uri())
    page.evaluate(ALL_DRAWN)
    assert page.evaluate(FITS)
    assert page.evaluate("[...document.querySelectorAll('use')].every((use) => use.getBBox().width > 0)")
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
