"""The page of `baton compare --html`, in a browser."""


def test_it_fits_a_laptop_keeps_its_header_and_puts_no_error_below_the_limit(baton, page, imported):
    model = imported(12)
    model.write_text(
        model.read_text().replace("%blocks/", "%backbone/encoder/stages/residual_blocks/attention/")
    )
    baton("compare", model, model, "--random-inputs", "--html", "page.html")
    page.goto((baton.folder / "page.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    limit = float(page.locator("line.limit").get_attribute("y1"))
    assert all(float(dot.get_attribute("cy")) > limit + 20 for dot in page.locator("circle").all())
    page.locator("tr").last.scroll_into_view_if_needed()
    assert page.locator("th").first.bounding_box()["y"] == 0
