"""The review queue in a browser, by keyboard alone."""

import subprocess
from contextlib import contextmanager

import cv2
from playwright.sync_api import expect

import cbir
from tests.collection import CBIR, film, table


@contextmanager
def served(index, port=0):
    """The command itself, which is killed at the end."""
    command = [*CBIR, "serve", "--index", index.path, "--review", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def decide(page, key):
    ids = page.locator(".films li").evaluate_all("all => all.map(one => one.dataset.id)")
    page.keyboard.press(key)
    expect(page.locator("#saved")).to_contain_text(f"Saved: {ids[0]} is")
    return ids


def test_fifty_labels_and_a_kill_lose_no_decision(blank, tmp_path, inline):
    for number in range(50):
        cv2.imwrite(str(tmp_path / f"{number:02}.png"), film(number % 10)[number // 10 :: 3, ::3])
    decided = {}
    with cbir.Index.build(tmp_path, path=tmp_path / "own.cbir") as index:
        with served(index) as link:
            blank.goto(f"{link}#review")
            expect(blank.locator(".review header")).to_contain_text("50 unlabelled")
            assert index.info().unlabelled == 50  # a proposal is no label
            for key in "abcd1234" * 3:
                decided |= dict.fromkeys(decide(blank, key), key if key.isalpha() else "abcd"[int(key) - 1])
        blank.keyboard.press("a")
        expect(blank.get_by_role("alert")).to_contain_text("does not answer")
        with served(index, link.split(":")[2].split("/")[0]) as link:
            blank.goto(f"{link}#review")
            expect(blank.locator(".review header")).to_contain_text("26 unlabelled")
            blank.keyboard.press("u")
            expect(blank.locator(".films li")).to_have_attribute("data-id", decided.popitem()[0])
            expect(blank.locator("#saved")).to_contain_text("Undone")
            while len(decided) < 50:
                proposal = blank.locator(".reason .chip").inner_text()
                decided |= dict.fromkeys(decide(blank, "Enter"), proposal)
            expect(blank.locator(".review")).to_contain_text("Nothing is left")
        assert {case.id: case.density for case in index.cases()} == decided and index.verify().sound


def test_a_doubted_label_comes_first_with_both_her_views(blank, start, own_index, phantoms, tmp_path, inline):
    rows = "phantom002L,p002,F", "phantom002R,p002,F"
    own_index.add(phantoms.images, table(tmp_path / "wrong.csv", "file,patient,density", *rows))
    own_index.add(phantoms.new[0].parent)
    blank.goto(start(own_index, review=True).link + "#review")
    expect(blank.locator(".reason")).to_contain_text("Doubted")
    blank.keyboard.press("s")
    expect(blank.locator(".reason")).to_contain_text("Unlabelled")
    blank.get_by_role("link", name="Review").click()
    expect(blank.locator(".reason")).to_contain_text("Doubted")
    assert decide(blank, "k") == ["phantom002L", "phantom002R"]
    expect(blank.locator(".review header")).to_contain_text("0 doubted, 2 unlabelled, 2 reviewed")
    assert [case.density for case in own_index.cases("patient=p002")] == ["F", "F"]
