import pytest

from veilcam.report import write_audit_report, write_study_report


@pytest.mark.parametrize("kind", ["typical", "crowded", "gaze", "identity", "audit"])
def test_the_page_is_offline_whole_and_fits(
    browser, tmp_path, make_study, make_previews, make_strips, audit_results, request, kind
):
    path = tmp_path / "report.html"
    if kind == "audit":
        audit_results.source = "features" * 20
        audit_results.leakage["layer" * 30] = audit_results.leakage["tokens"]
        audit_results.leakage |= request.getfixturevalue("risky").leakage
        write_audit_report(audit_results, path)
    else:
        results = make_study() if kind == "typical" else request.getfixturevalue(kind)
        write_study_report(results, make_previews(results), path, strips=make_strips(results))

    requests, complaints = [], []
    with browser.new_page() as page:
        page.on("request", lambda sent: requests.append(sent.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        for width in (1280, 768, 390, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.set_viewport_size({"width": 1280, "height": 800})
        overflows = "boxes => boxes.some(box => box.scrollWidth > box.clientWidth)"
        assert not page.locator(":is(#leakage, #risks, #attacks) .scroll").evaluate_all(overflows)
        widths = page.evaluate(
            "Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))"
        )
        assert all(widths)
        assert widths
        assert page.locator("script").count() == 0
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert complaints == []
