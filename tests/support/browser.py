"""Pages under test: in real Chromium, or over plain HTTP where no browser is needed."""

import os
import re
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest

from tests.support.needs import absent
from tests.support.server import Api, until, with_settings

SERIOUS = ("serious", "critical")
WIDE, NARROW = {"width": 1280, "height": 900}, {"width": 375, "height": 800}
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launched():
    from playwright.sync_api import sync_playwright

    if not chromium_path():
        absent("Chromium is not on PATH, and CHROMIUM does not name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=OFFLINE)


@contextmanager
def listening(workspace):
    """The application on a loopback port, in a thread. Yields an Api with a `url`."""
    import httpx2
    import uvicorn

    from pentad.server.app import create_app

    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app = create_app(with_settings(workspace, server={"url": url}))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            until(lambda: server.started)
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as http:
                api = Api(http, None, workspace).other()
                api.url = url
                yield api
        finally:
            server.should_exit = True
            thread.join()


class Tab:
    """A Playwright page, with a few more methods."""

    def __init__(self, browser, api, **options):
        self.api, self.problems = api, []
        self._expected = set()
        context = browser.new_context(base_url=api.url, **{"viewport": WIDE} | options)
        context.set_default_timeout(30_000)
        self.page = context.new_page()
        self.page.on("console", self._note)
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("request", self._note_request)

    def __getattr__(self, name):
        return getattr(self.page, name)

    def _note(self, message):
        status = re.search(r"responded with a status of (\d+)", message.text)
        if message.type == "error" and not (status and int(status[1]) in self._expected):
            self.problems.append(f"{self.page.url}: {message.text}")

    def _note_request(self, request):
        if not request.url.startswith((self.api.url, "file:", "data:")):
            self.problems.append(f"fetched from outside: {request.url}")

    def expect_status(self, *statuses):
        """Chromium logs a refused form or a missing page as an error."""
        self._expected.update(statuses)

    def sign_in(self, key=None, to="/"):
        self.page.goto(to)
        self.page.fill("[name=key]", key or self.api.key)
        with self.page.expect_navigation():
            self.page.press("[name=key]", "Enter")
        return self

    def says(self):
        """The text in sight, with single spaces."""
        return " ".join(self.page.inner_text("main").split())

    def audit(self):
        """No serious finding from axe-core, and nothing that makes the page scroll sideways."""
        from axe_playwright_python.sync_playwright import Axe

        found = [
            (rule["id"], [node["html"][:200] for node in rule["nodes"][:3]])
            for rule in Axe().run(self.page).response["violations"]
            if rule["impact"] in SERIOUS
        ]
        assert not found, f"{self.page.url}: {found}"
        extra = self.page.evaluate("document.documentElement.scrollWidth - innerWidth")
        assert extra <= 0, f"{self.page.url} is {extra} px too wide"


def press(tab, label):
    with tab.expect_navigation():
        tab.get_by_role("button", name=label, exact=True).click()


def follow(tab, label):
    with tab.expect_navigation():
        tab.get_by_role("link", name=label, exact=True).first.click()


def attach(tab, content):
    data = content.encode() if isinstance(content, str) else content
    tab.set_input_files("[name=file]", {"name": "mine.csv", "mimeType": "text/csv", "buffer": data})


def upload(tab, content, collection=None, *, tasks=None, columns="", replace=False):
    """As the batch "mine", from the page that starts a project."""
    tab.goto("/start")
    attach(tab, content)
    tab.get_by_text("More options").click()
    for name, chosen in (("collection", collection), ("tasks", tasks)):
        if chosen:
            tab.select_option(f"[name={name}]", chosen)
    tab.fill("[name=columns]", columns)
    tab.set_checked("[name=replace]", replace)
    press(tab, "Upload and evaluate")
    tab.get_by_text("The evaluation has finished").wait_for()


class Visitor:
    """Signed in with a cookie, through the in-process `api`. Redirects are not followed."""

    def __init__(self, api):
        self.api, self.cookies = api, {}
        form = {"key": api.key, "csrf": self._token(self.get("/sign-in"))}
        assert self.request("POST", "/sign-in", data=form).status_code == 303
        self.csrf = self._token(self.get("/no-such-page"))

    @staticmethod
    def _token(reply):
        return re.search(r'name="csrf" value="(\w+)"', reply.text)[1]

    def request(self, method, path, headers=None, **options):
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {"Accept": "text/html", "Cookie": cookies} | (headers or {})
        reply = self.api.http.request(method, path, headers=headers, **options)
        self.api.http.cookies.clear()
        for cookie in reply.headers.get_list("set-cookie"):
            name, _, value = cookie.partition(";")[0].partition("=")
            self.cookies[name] = value
        return reply

    def get(self, path, **query):
        return self.request("GET", path, params=query or None)

    def post(self, path, data=None, **options):
        return self.request("POST", path, data={"csrf": self.csrf} | (data or {}), **options)


@pytest.fixture(scope="module")  # while Playwright is open, asyncio.run cannot be used
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def site(workspace):
    with listening(workspace) as api:
        yield api


@pytest.fixture
def open_tab(chromium, site):
    """`open_tab(locale="ko", color_scheme="dark", viewport=NARROW)`. A console error fails."""
    tabs = []

    def opened(**options):
        tabs.append(Tab(chromium, site, **options))
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.context.close()
    assert [problem for tab in tabs for problem in tab.problems] == []


@pytest.fixture
def visitor(api):
    return Visitor(api)
