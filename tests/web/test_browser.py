from tests.support.boards import attempts, called, said, store_batch, store_scores
from tests.support.browser import NARROW, follow
from tests.support.pages import FALSE, cited_run
from tests.support.routes import trace

HOSTILE = '"><script>window.hit=1</script><img src=x onerror="window.hit=1">[a](javascript:hit=1)'


def two_batches(workspace):
    for name, results in (("before", "01"), ("after", "11")):
        rows = attempts(*[results] * 6, "10")
        rows = [row | {"total_tokens": 100 + at, "hops": at % 2} for at, row in enumerate(rows)]
        store_batch(workspace, rows, name)
        store_scores(workspace, name, "Tone", [0.2, 0.9] * 6 + ["error", "skipped"])


def test_signing_in_following_a_finding_to_its_claim_and_signing_out(open_tab, workspace):
    store_batch(workspace, [cited_run("sound", True), cited_run("shaky"), cited_run("shakier")])
    tab = open_tab()
    tab.expect_status(422)
    tab.sign_in("wrong")
    assert "unknown or revoked" in tab.inner_text(".field-error")
    tab.audit()
    tab.fill("[name=key]", tab.api.key)
    tab.get_by_role("button", name="Sign in").click()
    finding = tab.locator(".finding", has_text="Claims cite sources that do not say so")
    finding.get_by_role("link", name="2 runs").click()
    tab.wait_for_url("**/runs?*")
    assert tab.locator("tbody th a").all_inner_texts() == ["shaky #1", "shakier #1"]
    tab.audit()
    follow(tab, "shaky #1")
    assert tab.inner_text("mark.bad") == f"{FALSE[:-1]} [d2]."
    tab.get_by_role("link", name="2 Misattributed").click()
    claim = tab.inner_text(".claim:target")
    assert FALSE in claim and "The bridge is painted green." in claim
    tab.audit()
    tab.click(".menu summary")
    tab.get_by_role("button", name="Sign out").click()
    tab.wait_for_url("**/sign-in")


def test_pages_are_accessible_on_a_dark_phone_in_korean(open_tab, workspace):
    two_batches(workspace)
    tab = open_tab(viewport=NARROW, color_scheme="dark", locale="ko-KR").sign_in()
    tab.api.post("/v1/traces", trace(text="환불 문의", threadId="chat/1"))
    paths = ["/batches/before?by=hops", "/runs/before/t0/1", "/compare?a=before&b=after"]
    tab.audit()
    for path in [*paths, "/production", "/threads", "/threads/chat%2F1"]:
        assert tab.goto(path).ok
        tab.audit()
    tab.goto("/batches/before")
    assert "답이 맞았는가?" in tab.inner_text("#figures")
    tab.get_by_role("link", name="English").click()
    tab.get_by_text("Was it right?").first.wait_for()


def test_markup_and_huge_strings_show_as_text(open_tab, workspace):
    huge = HOSTILE + "x" * 300_000
    events = [said(HOSTILE, huge), *called(HOSTILE, f"Error {huge}")]
    fields = dict.fromkeys(["task_id", "team", "model_name", "thread_id"], HOSTILE)
    row = fields | {"input": huge, "output": huge, "events": events, "success": False}
    store_batch(workspace, [row], HOSTILE)
    store_scores(workspace, HOSTILE, HOSTILE, [0.1])
    tab = open_tab(viewport=NARROW).sign_in()
    for link in (".facts a", "tbody th a", ".facts a:last-child", None):
        tab.wait_for_load_state()
        assert "<script>window.hit=1" in tab.inner_text("main")
        assert tab.evaluate("[window.hit, document.images.length]") == [None, 0]
        assert tab.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]
        assert len(tab.content()) < 100_000
        if link:
            with tab.expect_navigation():
                tab.locator(link).first.click()


def test_the_files_stand_alone(open_tab, workspace, cli, tmp_path):
    two_batches(workspace)
    assert cli("board", "before", "--by", "hops", "--html", "board.html").returncode == 0
    assert cli("compare", "before", "after", "--html", "compare.html").returncode == 0
    tab = open_tab()
    for name, text in (("board", "Tasks pass only some"), ("compare", "The pass rate is better")):
        tab.goto((tmp_path / f"{name}.html").as_uri())
        assert text in tab.inner_text("main")
        assert tab.locator("[href], [src], script, form").count() == 0
        assert tab.evaluate("getComputedStyle(document.body).margin") == "0px"  # it is styled
        assert tab.locator("svg.interval .range").count() > 1
        tab.audit()
    refused = cli("board", "--html", "no/folder.html")
    assert refused.returncode == 2 and "cannot be written" in refused.stderr
