"""The pages in real Chromium."""

MARKS = ".scatterlayer .trace path, .barlayer .point, .heatmaplayer image"


def scroll_through(page):
    """Open every panel and bring each chart to the screen. Returns the names of those that were drawn."""
    page.evaluate("document.querySelectorAll('details').forEach((panel) => { panel.open = true })")
    return page.evaluate(
        """async (marks) => {
            const names = [];
            for (const plot of document.querySelectorAll("article:not([hidden]) .plot")) {
                plot.scrollIntoView();
                for (let frame = 0; frame < 300 && !plot.querySelector(marks); frame++) {
                    await new Promise(requestAnimationFrame);
                }
                if (plot.querySelector(marks)) names.push(plot.dataset.name);
            }
            return names;
        }""",
        MARKS,
    )


def models(page):
    return page.locator(".leaderboard:visible tbody .model").all_inner_texts()


def test_every_chart_is_drawn_and_names_stay_text(visit, full_binary, read, names):
    page = visit(full_binary)
    assert page.locator(".plot svg").count() < len(read(full_binary).charts)  # not before they are needed
    assert scroll_through(page) == list(read(full_binary).charts)

    ticks = page.locator("[data-name=importance] .ytick").all_text_contents()
    assert {names["age"], names["visits"], names["plan"]} <= set(ticks)
    assert names["churn"] in page.inner_text("h1")
    assert names["age"] in page.locator(".columns tbody th").all_inner_texts()
    assert "<img src=x onerror=alert(1)> no luck" in page.inner_text(".failures:visible")
    assert page.locator("img, main b").count() == 0


def test_the_leaderboard_sorts_switches_metric_and_prints(visit, binary, full_binary):
    page = visit(full_binary, color_scheme="dark")
    board = binary.leaderboard().query("status == 'ok'")
    assert models(page) == list(board.model)

    by_seconds = list(board.sort_values("seconds").model)
    for expected in (by_seconds, by_seconds[::-1]):
        page.locator(".leaderboard:visible th button", has_text="Seconds").click()
        assert models(page) == expected

    page.click(".switch [value=log_loss]")
    board = binary.leaderboard("log_loss").query("status == 'ok'")
    assert models(page) == list(board.model)
    assert page.locator(".leaderboard:visible td.strong").all_inner_texts() == [
        f"{score:.4f}" for score in board.adjusted
    ]

    dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.click("#theme")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != dark

    assert page.locator("[data-name=gaps] svg").count() == 0
    page.pdf()
    assert page.locator("[data-name=gaps] svg").count() > 0


def test_a_suite_opens_on_its_overview_and_fits_a_phone(visit, full_suite, read):
    page = visit(full_suite, width=360)
    drawn = scroll_through(page)
    assert drawn == ["elo", "critical_difference", "wins"]
    for name in ("iris", "diabetes"):
        page.locator(".matrix a", has_text=name).click()
        page.locator("h1:visible", has_text=name).wait_for()
        drawn += scroll_through(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.click("header a:visible")
    assert set(drawn) == set(read(full_suite).charts)
    assert len(drawn) == read(full_suite).markup.count('class="plot"')
