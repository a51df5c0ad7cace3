"""The viewer and the report in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

import cbir
from indexer.drawing.phantom import phantom
from tests.cbir.web.phantoms import CASES, MARKUP, ODD_ID
from tests.dicom_files import write_dicom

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


@pytest.fixture
def page(blank, client):
    blank.goto(client.link)
    expect(blank.locator(".welcome")).to_contain_text("Drop")
    return blank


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


def test_dropped_dicom_views_are_an_exam(page, index, tmp_path):
    views = [write_dicom(tmp_path / side, phantom(0.3, 40, laterality=side).pixels, "rle") for side in "LR"]
    dropped = page.evaluate_handle(DRAGGED, [[view.name, view.read_bytes().hex()] for view in views])
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.locator(".exam")).to_contain_text("2 views")
    expect(page.locator(".query")).to_have_count(2)
    (exam,) = index.query_many(views, exam=True)
    expect(page.locator(".exam .card .title b")).to_have_text([one.id for one in exam.neighbours])


def test_compare_zooms_windows_and_overlays_by_keyboard(page, phantoms):
    upload(page, phantoms.new[0])
    page.locator(".compare").first.press("Enter")
    film, drawing = page.locator("#neighbour-pane .film"), page.locator("#neighbour-pane .drawing")
    expect(film).to_be_visible()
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


def test_compare_changes_picture_and_caption_together_and_opens_reset(page, phantoms):
    upload(page, phantoms.new[0])
    page.locator(".compare").first.click()
    film, caption, held = page.locator("#neighbour-pane .film"), page.locator("#neighbour-pane b"), []
    first, names = film.get_attribute("src"), page.locator(".card b").all_inner_texts()
    page.route("**/api/picture*", lambda route: held.append(route))
    for key in "+nn":
        page.keyboard.press(key)
    while len(held) < 4:
        page.wait_for_timeout(10)
    assert (film.get_attribute("src"), caption.inner_text()) == (first, names[0])
    for route in reversed(held):
        route.continue_()
    page.unroute("**/api/picture*")
    expect(caption).to_have_text(names[2])
    page.keyboard.press("Escape")
    page.locator(".compare").first.click()
    expect(caption).to_have_text(names[0])
    expect(film).to_have_css("transform", "matrix(1, 0, 0, 1, 0, 0)")


def test_a_filter_searches_again(page, phantoms):
    upload(page, phantoms.new[0])
    page.locator("#filters").get_by_label("Density").select_option("D")
    page.get_by_label("Laterality").select_option("R")
    expect(page.locator(".card .chip")).to_have_text(["D"] * (CASES // 6))
    where = page.get_by_label("Where").first
    for condition, text in (("laterality!=R", "No case passes"), ("colour=red", "no case has 'colour'")):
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


def test_a_case_shows_its_own_label_and_can_leave_out_its_patient(blank, start, own_index):
    own_index.label("phantom002L", "F")
    blank.goto(start(own_index).link)
    blank.get_by_role("searchbox").fill("P002")
    blank.keyboard.press("Enter")
    expect(blank.locator(".card b")).to_have_text(["phantom002L", "phantom002R"])
    blank.locator(".card a").first.click()
    expect(blank.locator(".density")).to_contain_text(re.compile(r"Its label.*Fatty.*prediction.*Dense", re.DOTALL))
    blank.get_by_label("Leave out her own").check()
    expect(blank.locator(".nearest")).not_to_contain_text("p002")
    expect(blank.locator(".card")).to_have_count(10)


def test_the_address_holds_filter_scroll_and_upload(page, phantoms):
    page.set_viewport_size(PHONE)
    for path in phantoms.new:
        page.set_input_files("#files", path)
        expect(page.locator(".result h2")).to_have_text(path.name)
    page.go_back()
    expect(page.locator(".result h2")).to_have_text(phantoms.new[0].name)
    page.get_by_role("link", name="Collection", exact=True).click()
    expect(page.locator(".card")).to_have_count(CASES)
    page.get_by_label("Laterality").select_option("R")
    expect(page.get_by_label("Classes").locator("small")).to_have_text(["18", "6", "6", "6"])
    assert page.evaluate(f"{FITS} && filters.scrollWidth <= innerWidth")
    page.evaluate("scrollTo(0, 900), new Promise((done) => addEventListener('scroll', done))")
    for leave in (page.reload, lambda: (page.locator(".card a").nth(4).dispatch_event("click"), page.go_back())):
        leave()
        expect(page.locator(".card")).to_have_count(CASES // 2)
        expect(page.get_by_label("Laterality")).to_have_value("laterality=R")
        assert page.evaluate("scrollY") == 900


def test_a_removed_case_leaves_the_open_page(blank, start, own_index):
    blank.goto(start(own_index).link + "#similar?id=phantom001L")
    gone = blank.locator(".card b").nth(2).inner_text()
    blank.locator(".compare").nth(2).click()
    expect(blank.locator("#neighbour-pane b")).to_have_text(gone)
    own_index.remove(gone)
    expect(blank.get_by_role("dialog")).to_be_hidden()
    expect(blank.locator("main")).not_to_contain_text(gone)


def test_without_the_token_a_browser_is_asked_for_it(blank, client):
    blank.goto(str(client.base_url) + "#cases")
    blank.get_by_label("Token").fill(client.link)
    blank.keyboard.press("Enter")
    expect(blank.locator(".card")).to_have_count(CASES)
    assert blank.context.cookies() == []


def test_without_an_index_a_dropped_folder_is_measured(blank, start, phantoms):
    blank.goto(start(None).link)
    expect(blank.locator(".welcome")).to_contain_text("measure")
    data, browser = (
        {"items": [], "files": [str(phantoms.images.parent / "new")], "dragOperationsMask": 1},
        blank.context,
    )
    (phantoms.new[0].parent / "notes.txt").write_text("no image")
    tools = browser.new_cdp_session(blank)
    for kind in ("dragEnter", "dragOver", "drop"):
        tools.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})
    expect(blank.locator("main h2")).to_have_text([f"new/{path.name}" for path in phantoms.new])
    expect(blank.locator(".answer .chip")).to_have_text([one.density for one in cbir.measure(phantoms.new)])


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_query_prints_on_one_page(paper, blank, index, phantoms, tmp_path):
    cbir.write_report(index.query(phantoms.new[0], where="laterality=L"), tmp_path / "report.html")
    blank.goto((tmp_path / "report.html").as_uri())
    assert len(re.findall(rb"/Type /Page\b", blank.pdf(format=paper))) == 1


def test_a_bad_file_says_why_and_its_name_stays_text(page):
    upload(page, {"name": "<b>bold<b>.png", "mimeType": "image/png", "buffer": b"words"})
    expect(page.get_by_role("alert")).to_contain_text("<b>bold<b>.png")
    expect(page.get_by_role("alert")).to_contain_text("Not an image")
    upload(page, {"name": "large.png", "mimeType": "image/png", "buffer": bytes(6 * 10**6)})
    expect(page.get_by_role("alert")).to_contain_text("limit of 5 MB")


def test_waiting_and_a_lost_server_are_shown(page, phantoms):
    held = []
    page.route("**/parts/query*", lambda route: held.append(route), times=1)
    page.set_input_files("#files", phantoms.new[0])
    expect(page.get_by_role("status").first).to_contain_text("Reading")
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
