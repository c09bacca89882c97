"""The real site, as a reader meets it in a browser."""

import functools
import http.server
import os
import re
import shutil
import threading
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import dalang
from dalang.reference.build import main
from dalang.reference.site import SETTINGS, build_site

ROOT = Path(__file__).parents[2]
HOSTILE = "<script>document.title = 'ran'</script> marzipan <b>bold</b>"
QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

expect.set_options(timeout=60_000)  # on a busy machine, the search index takes a while


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Built from a copy of the repository, with one more page whose example prints HTML."""
    root = tmp_path_factory.mktemp("repository")
    for name in ("docs", "stdlib_docs", "examples"):
        shutil.copytree(ROOT / name, root / name)
    for name in ("README.md", "CHANGELOG.md", "LICENSE", SETTINGS):
        shutil.copy(ROOT / name, root)
    (root / "docs/html.md").write_text(
        f'# HTML\n\n```da\nprint("{HOSTILE}")\n```\n\n```text\n```\n'
    )
    assert main({}, lambda: dalang.Engine().interpreter, root, ["docs/html.md"]) == 0
    build_site(root, root / "site")
    return root / "site"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.anchors, self.links, self.loaded = {""}, set(), set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.anchors.add(attributes.get("id", ""))
        if address := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loaded).add(address)


def test_every_page_links_within_the_site_and_is_in_its_menus(site):
    pages = {f"/{p.relative_to(site).as_posix()}": Page(p) for p in site.rglob("*.html")}
    del pages["/404.html"]  # the theme's own
    assert len(pages) > 200
    for path, page in pages.items():
        assert not [address for address in page.loaded if urlsplit(address).netloc], path
        for address in page.links | page.loaded:
            if not urlsplit(address).netloc:
                target, anchor = map(unquote, urldefrag(urljoin(path, address)))
                target += "index.html" if target.endswith("/") else ""
                assert (site / target[1:]).is_file(), (path, address)
                assert not anchor or anchor in pages[target].anchors, (path, address)
    in_no_menu = [
        p for p in pages if "md-nav__link--active" not in (site / p[1:]).read_text("utf-8")
    ]
    assert in_no_menu == ["/docs/html.html"]


def test_the_examples_are_all_listed():
    listed = re.findall(r"\]\((\w+\.da)\)", (ROOT / "examples/README.md").read_text("utf-8"))
    assert sorted(listed) == sorted(path.name for path in ROOT.glob("examples/*.da"))


@pytest.fixture
def tab(site):
    """A browser tab that may ask only the site's own server, and must get all that it asks for."""
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home, faults = f"http://127.0.0.1:{server.server_port}/", []

        def refuse(route):
            faults.append(route.request.url)
            route.abort()

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
            context = browser.new_context(base_url=home)
            context.route(lambda url: not url.startswith(home), refuse)
            context.on("response", lambda answer: answer.status < 400 or faults.append(answer.url))
            context.on("weberror", lambda failure: faults.append(failure.error))
            yield context.new_page()
            browser.close()
        server.shutdown()
    assert faults == []


def test_a_reader_finds_sequential_with_its_output_and_figure(tab):
    tab.goto("/")
    tab.get_by_role("button", name="Search").click()
    tab.get_by_role("combobox").fill("sequential")
    tab.locator('ol a[href*="stdlib_docs/sequential.html"]').first.click()

    article = tab.locator("article")
    expect(article.locator("h1")).to_contain_text("sequential")
    expect(article.locator(".language-text", has_text="loss 0.9916 -> 0.0000")).to_be_visible()
    expect(article.locator(".language-da .nf", has_text="dense_layer").first).to_be_visible()
    expect(article.locator("img")).to_be_visible()
    assert article.locator("img").evaluate("i => i.decode().then(() => i.naturalWidth)") > 300

    tab.goto("docs/language.html")
    expect(article.get_by_role("cell", name="|>", exact=True)).to_be_visible()

    tab.goto("docs/html.html")
    expect(article.locator(".language-text code")).to_have_text(HOSTILE)
    tab.get_by_role("button", name="Search").click()
    tab.get_by_role("combobox").fill("marzipan")
    found = tab.locator('ol a[href*="docs/html.html"]').first
    expect(found).to_contain_text("<b>bold</b>")
    assert tab.title() != "ran"
