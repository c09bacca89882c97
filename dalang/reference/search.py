"""Ranks pages for a phrase. `da help` does so here, and the site with the same index in a browser.

The index gives each page a weight for each term. A term is a word's stem, two neighbouring stems
of a title, keyword or summary, or a whole title or keyword after `=`. site/search.js follows
`stems` and `ranked`; all that decides the weights is here.
"""

import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dalang.builtins.index import entry_of
from dalang.interp.binding.registry import Builtin
from dalang.reference.docstrings import doc_of

_FILLERS = (
    "a an and are as at be by can do does for from get how i in into is it its make me my of on or "
    "that the this to use using want what which with you your"
)
FILLERS = frozenset(_FILLERS.split())
ENDINGS = [
    ("(?<=...)iz", "is"),
    ("(?<=..)ies$", "y"),
    ("(?<=..[^s])s$", ""),
    ("if(y|ying|ied|ier|ication)$", "if"),
    ("(?<=...)(ing|(?<!e)ed|ible|ibility)$", ""),
    ("(?<=...)(at|ate|ation|ator|ion|er|or|e|ly)$", ""),
    (r"(?<=..([a-z]))\1$", ""),
]
"""Replaced in turn, they take "saving" and "saved" to one stem. JavaScript reads them too."""
_SAME_MEANING = [
    "drop remove delete discard rid",
    "read load reload open",
    "write save export store",
    "plot chart draw visualize",
    "image picture photo",
    "video film movie",
    "audio sound",
    "mean average",
    "missing nan null na blank",
    "anomaly anomalous outlier unusual abnormal",
    "several multiple many",
    "create build construct",
    "imbalanced unbalanced",
    "category categorical",
]

_TITLE, _KEYWORD, _SUMMARY, _FAMILY, _TEXT = 4.0, 4.0, 2.0, 1.5, 1.5
_WHOLE_PHRASE = 20.0

Index = dict[str, dict[int, float]]


@dataclass(frozen=True)
class Page:
    title: str
    keywords: tuple[str, ...] = ()
    summary: str = ""
    family: str = ""
    """What it is filed under."""
    text: str = ""


def page_of(builtin: Builtin) -> Page:
    doc, entry = doc_of(builtin), entry_of(builtin)
    # Files are named for families, such as "pooling", that a summary need not name.
    family = f"{entry.chapter} {entry.module.rpartition('.')[2]}"
    inputs = map(" ".join, doc.arguments)
    captions = (example.caption for example in doc.examples)
    text = [*doc.details, *inputs, doc.returns, *captions, *doc.how_it_works, *doc.references]
    return Page(builtin.name, tuple(doc.keywords), doc.summary, family, " ".join(text))


def stems(text: str) -> list[str]:
    words = re.findall("[a-z0-9]+", text.lower())
    telling = [word for word in words if word not in FILLERS] or words
    return [SYNONYMS.get(stem, stem) for stem in map(_stem, telling)]


@functools.lru_cache(maxsize=10_000)
def _stem(word: str) -> str:
    for ending, replacement in ENDINGS:
        word = re.sub(ending, replacement, word, count=1)
    return word


SYNONYMS = {_stem(word): _stem(line.split()[0]) for line in _SAME_MEANING for word in line.split()}


def index_of(pages: Sequence[Page]) -> Index:
    index: Index = defaultdict(dict)
    for number, page in enumerate(pages):
        for term, weight in _weights(page).items():
            index[term][number] = weight
    for weights in index.values():
        rarity = math.log(1 + len(pages) / len(weights))
        weights.update({number: round(weight * rarity, 1) for number, weight in weights.items()})
    return dict(index)


@functools.lru_cache(maxsize=2_000)
def _weights(page: Page) -> dict[str, float]:
    text = stems(page.text)
    # As in BM25: each mention adds less than the one before, and less in a long text.
    half = 1 + len(text) / 200
    weights = defaultdict(float, {s: _TEXT * n / (n + half) for s, n in Counter(text).items()})
    for phrases, weight in (
        ([page.title], _TITLE),
        (page.keywords, _KEYWORD),
        ([page.summary], _SUMMARY),
        ([page.family], _FAMILY),
    ):
        for term in {term for words in map(stems, phrases) for term in (*words, *_pairs(words))}:
            weights[term] += weight
    for phrase in (page.title, *page.keywords):
        weights[_whole(stems(phrase))] = _WHOLE_PHRASE
    return weights


def _pairs(words: Sequence[str]) -> list[str]:
    return list(map(" ".join, itertools.pairwise(words)))


def _whole(words: Sequence[str]) -> str:
    return "=" + " ".join(sorted(words))


def ranked(phrase: str, index: Index) -> list[tuple[int, float]]:
    """The pages that have any of the words, each with its score, best first.

    A page that has more of the words gains on one that makes much of a few.
    """
    words = stems(phrase)
    scores, words_found = defaultdict[int, float](float), Counter[int]()
    for word in words:
        may_be_unfinished = word == words[-1] and word not in index
        weights = _completions(word, index) if may_be_unfinished else index.get(word, {})
        words_found.update(weights.keys())
        for number, weight in weights.items():
            scores[number] += weight
    for term in [*_pairs(words), _whole(words)]:
        for number, weight in index.get(term, {}).items():
            scores[number] += weight
    found = [(n, scores[n] * count**2) for n, count in sorted(words_found.items())]
    return sorted(found, key=lambda hit: -hit[1])


def _completions(start: str, index: Index) -> dict[int, float]:
    best: dict[int, float] = {}
    for term in index:
        if term.startswith(start) and " " not in term:
            best |= {n: max(weight, best.get(n, 0)) for n, weight in index[term].items()}
    return best
