// Answers the site's search box. It follows `stems` and `ranked` in ../search.py, which makes the
// index. Here a builtin's own name comes first, and a word may have one slip of the keys.
"use strict";

const [SET_UP, READY, QUERY, RESULT] = [0, 1, 2, 3]; // Zensical's messages
const SHOWN = 30;
let items, index, vocabulary, fillers, endings, synonyms;

function stem(word) {
  for (const [ending, replacement] of endings) word = word.replace(ending, replacement);
  return synonyms.get(word) ?? word;
}

function stems(text) {
  const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const telling = words.filter((word) => !fillers.has(word));
  return (telling.length ? telling : words).map(stem);
}

function oneSlipApart(a, b) {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const sameAfter = (i, j) => a.slice(at + i) === b.slice(at + j);
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at] && sameAfter(2, 2);
  return swapped || sameAfter(1, 1) || sameAfter(1, 0) || sameAfter(0, 1);
}

function termsFor(word, words) {
  if (index.has(word)) return [word];
  const completions = word === words.at(-1) ? vocabulary.filter((t) => t.startsWith(word)) : [];
  return completions.length ? completions : vocabulary.filter((term) => oneSlipApart(word, term));
}

function bestWeights(terms) {
  const best = new Map();
  for (const term of terms)
    for (const [id, weight] of Object.entries(index.get(term) ?? {}))
      best.set(+id, Math.max(weight, best.get(+id) ?? 0));
  return best;
}

function ranked(phrase, words) {
  const hits = items.map((_, id) => ({ id, score: 0, wordsFound: 0 }));
  for (const word of words)
    for (const [id, weight] of bestWeights(termsFor(word, words))) {
      hits[id].score += weight;
      hits[id].wordsFound++;
    }
  const pairs = words.slice(1).map((word, i) => `${words[i]} ${word}`);
  for (const term of [...pairs, `=${[...words].sort().join(" ")}`])
    for (const [id, weight] of bestWeights([term])) hits[id].score += weight;
  const name = phrase.trim().toLowerCase().replace(/\(\)?$/, "");
  const merit = ({ id, score, wordsFound }) =>
    items[id].name === name ? Infinity : score * wordsFound ** 2;
  return hits.filter(merit).sort((a, b) => merit(b) - merit(a));
}

// Marks the words that were found. The box starts its excerpt near the first.
function marked(id, field, terms) {
  const ranges = [...items[id][field].matchAll(/<[^>]*>|&\w+;|([a-z0-9]+)/gi)]
    .filter(([, word]) => word && terms.has(stem(word.toLowerCase())))
    .map(({ 1: word, index: start }) => ({ start, end: start + word.length, value: word.length }));
  return { field, value: { highlight: { ranges } } };
}

self.onmessage = ({ data: { type, data } }) => {
  if (type === SET_UP) {
    items = data.items;
    index = new Map(Object.entries(data.index));
    vocabulary = [...index.keys()].filter((term) => /^\w+$/.test(term));
    fillers = new Set(data.fillers);
    synonyms = new Map(Object.entries(data.synonyms));
    endings = data.endings.map(([ending, replacement]) => [new RegExp(ending), replacement]);
    self.postMessage({ type: READY });
  } else if (type === QUERY) {
    const words = stems(data.input);
    const terms = new Set(words.flatMap((word) => termsFor(word, words)));
    const found = ranked(data.input, words)
      .slice(0, SHOWN)
      .map(({ id }) => ({ id, matches: ["title", "text"].map((field) => marked(id, field, terms)) }));
    self.postMessage({ type: RESULT, data: { items: found, pagination: { total: found.length } } });
  }
};
