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
from dalang.interp.binding.registry import REGISTRY
from dalang.reference.build import main
from dalang.reference.site.building import SETTINGS, build_site
from dalang.reference.site.markup import Links, adapted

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
    build_site(root, root / "site", REGISTRY)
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


@pytest.fixture(scope="module")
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


# Asks the site's worker as the search box does, which spares drawing hundreds of lists.
START_A_SEARCH = """async () => {
    const worker = new Worker(JSON.parse(document.getElementById("__config").text).search);
    const ask = (type, data) => new Promise((resolve, reject) => {
        [worker.onmessage, worker.onerror] = [(answer) => resolve(answer.data.data), reject];
        worker.postMessage({type, data});
    });
    const data = await (await fetch("search.json")).json();
    await ask(0, data);
    window.hitsFor = async (phrases) => {
        const hits = [];
        for (const input of phrases)
            hits.push((await ask(2, {input})).items.slice(0, 3).map(({id}) => data.items[id]));
        return hits.map((items) => items.map((item) => item.name ?? item.location));
    };
}"""


@pytest.fixture
def search(tab):
    """Gives the first hits for each phrase, named as `da help` names them."""
    tab.goto("/")
    tab.evaluate(START_A_SEARCH)
    return lambda phrases: [
        [hit.replace(".html", ".md") for hit in hits]
        for hits in tab.evaluate("phrases => hitsFor(phrases)", phrases)
    ]


def test_the_search_knows_everyday_phrases_names_and_slips(search, misses):
    assert misses(search) == {}
    names = [name for name in REGISTRY if (ROOT / f"stdlib_docs/{name}.md").is_file()]
    assert len(names) > 200
    assert [hits[0] for hits in search(names)] == names
    assert [hits[0] for hits in search(["spectrog", "spectorgram"])] == ["spectrogram"] * 2
    assert search(["", "(.*[", "qqqqq"]) == [[], [], []]
    assert not [hit for hit in search(["read and prepare data"])[0] if "docs/index" in hit]


# The text that sticks out sideways, and the names that are cut in two.
LAYOUT_FAULTS = """() => {
    const article = document.querySelector("article"), range = new Range(), faults = [];
    const edge = article.getBoundingClientRect().right + 1;
    const texts = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const text = texts.currentNode;
        if (!text.data.trim()) continue;
        range.selectNodeContents(text);
        const lines = [...range.getClientRects()];
        if (lines.some((line) => line.right > edge)) faults.push(`sticks out: ${text.data}`);
        if (lines.length < 2 || !text.parentNode.closest("code, h1")) continue;
        for (const {0: name, index} of text.data.matchAll(/\\w+/g)) {
            range.setStart(text, index);
            range.setEnd(text, index + name.length);
            if (range.getClientRects().length > 1) faults.push(`is cut: ${name}`);
        }
    }
    return faults;
}"""


def test_no_page_overflows_or_breaks_a_name(site, tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto("stdlib_docs/fit.html")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    meaning = tab.locator('td[data-label="Meaning"]').first.bounding_box()
    assert 250 < meaning["width"] <= 390 - meaning["x"]
    assert tab.locator("article th:visible").all_inner_texts() == ["Input"]

    # All the articles go into this one, less the blocks of code, which may scroll.
    pages = "".join(page.read_text("utf-8") for page in sorted(site.rglob("*.html")))
    articles = "".join(re.findall("<article.*?>(.*?)</article>", pages, re.DOTALL))
    articles = re.sub("<pre.*?</pre>|<img.*?>", "", articles, flags=re.DOTALL)
    assert articles.count("<table>") > 200
    wrapped = (
        r'<div class="md-typeset__scrollwrap"><div class="md-typeset__table">\g<0></div></div>'
    )
    articles = re.sub("<table>.*?</table>", wrapped, articles, flags=re.DOTALL)  # as the theme does
    tab.locator("article").evaluate("(article, html) => { article.innerHTML = html }", articles)
    for width in (390, 1280):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(LAYOUT_FAULTS) == [], width


def test_the_tutorial_leads_to_its_data_and_to_the_sections_of_a_builtin(tab):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto("docs/tutorial.html")
    with tab.expect_download() as started:
        tab.get_by_role("link", name="digits.csv").first.click()
    assert started.value.path().read_bytes() == (ROOT / "examples/data/digits.csv").read_bytes()
    tab.locator("article").get_by_role("link", name="fit", exact=True).first.click()
    tab.locator(".md-sidebar--secondary").get_by_role("link", name="Examples").click()
    expect(tab.locator("h2#examples")).to_be_in_viewport()


def test_only_names_that_mean_a_builtin_are_linked(tmp_path):
    for folder in ("stdlib_docs", "examples/data"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("fit", "seed", "merge"):
        (tmp_path / f"stdlib_docs/{name}.md").touch()
    lines = {
        "# `merge`": None,
        "`fit`, `fit`, `seed` and `seed(1)`": "`fit`, `fit`, `seed` and [`seed(1)`](seed.md)",
        "[see `merge`](x.md) `merge` `merge`": "[see `merge`](x.md) [`merge`](merge.md) `merge`",
        "```da\n`seed(2)`\n```": None,
        "| ``merge``, `jax.merge` and `a.b.merge()` |": None,
        "| `a = a.merge(b).c` |": "| [`a = a.merge(b).c`](merge.md) |",
        "| there | here |": None,
        "| `merge(a)` | `merge(b)` |": "| `merge(a)` | [`merge(b)`](merge.md) |",
    }
    page = tmp_path / "stdlib_docs/fit.md"
    page.write_text("\n".join(lines))
    linked = adapted(page, Links(tmp_path, REGISTRY))
    assert linked == "\n".join(after or before for before, after in lines.items())
