"""What a reader does in Chromium. Run as a script, inside the network namespace of the UI."""

import json
import shutil
import sys

from playwright.sync_api import expect, sync_playwright


def read_report(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(address)
    reached = []
    for link in page.locator("a[href]").all():
        link.click()
        expect(target := page.locator(link.get_attribute("href"))).to_be_in_viewport()
        reached.append(target.inner_text())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    return {
        "reached": reached,
        "width": page.evaluate("document.documentElement.scrollWidth"),
        "images": page.evaluate("[...document.images].map(image => image.naturalWidth)"),
    }


def follow_link(page, link, parent):
    page.set_viewport_size({"width": 1400, "height": 1000})
    page.goto(link)
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name=parent))
    row.get_by_role("button").first.click(timeout=90_000)
    expect(page.get_by_role("link", name="L=").first).to_be_visible()
    for child in page.get_by_role("row").filter(has=page.get_by_role("link", name="L=")).all():
        child.get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Compare").click()
    page.get_by_role("tab", name="Scatter Plot").click()
    page.get_by_role("combobox", name="Y-axis:").click()
    page.get_by_role("option", name="p_c", exact=True).click()
    expect(page.locator(".ytitle")).to_have_text("p_c")
    expect(page.locator(".xtitle")).to_have_text("L")
    points = page.locator(".js-plotly-plot").evaluate("plot => plot.data.flatMap(t => t.y).length")

    page.goto(link)
    page.get_by_role("link", name=parent).click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("ratios.png", exact=True).click()
    expect(figure := page.get_by_alt_text("ratios.png")).not_to_have_js_property("naturalWidth", 0)
    return {"points": points, "figure": figure.evaluate("image => image.naturalWidth")}


if __name__ == "__main__":
    report, link, parent = sys.argv[1:]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        expect.set_options(timeout=60_000)
        page = browser.new_page()
        print(json.dumps(read_report(page, report) | follow_link(page, link, parent)))
