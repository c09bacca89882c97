"""What `hashed_words` and a text's `codes` do, as ONNX functions.

ONNX cannot read the bytes of a string. So the cells are split at each letter that training saw,
and a table spells the fragments, with "><" between words. Other letters are in no known token.
"""

import sys
import zlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from onnx import FunctionProto, parser

from dalang.tasks.cell_features import is_letter

DOMAIN = "dalang"
CRC_TABLE = [zlib.crc32(bytes([byte])) ^ zlib.crc32(b"\0") for byte in range(256)]

_UNKNOWN = ["><", "><?", "?><", "?"]  # by whether a fragment starts, and ends, with a letter

_SPLIT = """Split <at> (fragments, rows) => (new_fragments, new_rows) {
    one = Constant <value_int = 1> ()
    flat = Constant <value_ints = [-1]> ()
    last_two = Constant <value_ints = [1, 2]> ()
    at = Constant <value_string: string = @at> ()
    empty = Constant <value_string = ""> ()
    parts, counts = StringSplit <delimiter: string = @at> (fragments)
    cube = Unsqueeze(parts, flat)
    size = Shape(cube)
    width = Gather(size, one)
    end = Add(width, one)
    places = Range(one, end, one)
    tall_places = Unsqueeze(places, flat)
    tall_counts = Unsqueeze(counts, last_two)
    goes_on = Less(tall_places, tall_counts)
    after = Where(goes_on, at, empty)
    pairs = Concat <axis = 2> (cube, after)
    pairs_size = Shape(pairs)
    tall_rows = Unsqueeze(rows, last_two)
    all_rows = Expand(tall_rows, pairs_size)
    all_fragments = Reshape(pairs, flat)
    is_empty = Equal(all_fragments, empty)
    kept = Not(is_empty)
    new_fragments = Compress(all_fragments, kept)
    new_rows = Compress(all_rows, kept)
}"""

_SPELL = r"""Spell (fragments, rows, known, spellings) => (bytes, byte_rows) {
    zero = Constant <value_int = 0> ()
    flat = Constant <value_ints = [-1]> ()
    opens = RegexFullMatch <pattern = "(?s)[\\pL\\pN_].*"> (fragments)
    closes = RegexFullMatch <pattern = "(?s).*[\\pL\\pN_]"> (fragments)
    first = CastLike(opens, zero)
    last = CastLike(closes, zero)
    twice = Add(first, first)
    unknown = Add(twice, last)
    places = Max(known, unknown)
    padded = Gather(spellings, places)
    size = Shape(padded)
    tall_rows = Unsqueeze(rows, flat)
    all_rows = Expand(tall_rows, size)
    all_bytes = Reshape(padded, flat)
    kept = Greater(all_bytes, zero)
    bytes = Compress(all_bytes, kept)
    byte_rows = Compress(all_rows, kept)
}"""

# The first and last byte of each word, and then of each piece. The first byte of all is a ">".
_SPANS = """Spans (bytes) => (firsts, lasts) {
    one = Constant <value_int = 1> ()
    two = Constant <value_int = 2> ()
    four = Constant <value_int = 4> ()
    zero = Constant <value_int = 0> ()
    opening = Constant <value_int = 60> ()
    closing = Constant <value_int = 62> ()
    top_bits = Constant <value_int = 192> ()
    follower = Constant <value_int = 128> ()
    size = Size(bytes)
    places = Range(zero, size, one)
    opens = Equal(bytes, opening)
    closes = Equal(bytes, closing)
    marks = Or(opens, closes)
    openings = Compress(places, opens)
    gaps = Size(openings)
    each_later = Range(one, gaps, one)
    each_earlier = Sub(each_later, one)
    word_firsts = Gather(openings, each_earlier)
    word_ends = Gather(openings, each_later)
    tops = BitwiseAnd(bytes, top_bits)
    follows = Equal(tops, follower)
    leads = Not(follows)
    letters = Compress(places, leads)
    letter_marks = Compress(marks, leads)
    letter_count = Size(letters)
    windows = Sub(letter_count, four)
    starts = Range(zero, windows, one)
    seconds = Add(starts, one)
    thirds = Add(starts, two)
    second_marks = Gather(letter_marks, seconds)
    third_marks = Gather(letter_marks, thirds)
    straddles = Or(second_marks, third_marks)
    inside = Not(straddles)
    piece_starts = Compress(starts, inside)
    piece_stops = Add(piece_starts, four)
    piece_firsts = Gather(letters, piece_starts)
    piece_ends = Gather(letters, piece_stops)
    firsts = Concat <axis = 0> (word_firsts, piece_firsts)
    ends = Concat <axis = 0> (word_ends, piece_ends)
    lasts = Sub(ends, one)
}"""

_CRC = """Crc (bytes, firsts, lasts, table) => (hashes) {
    one = Constant <value_int = 1> ()
    low_byte = Constant <value_int = 255> ()
    byte_values = Constant <value_int = 256> ()
    all_bits = Constant <value_int = 4294967295> ()
    reaches = Sub(lasts, firsts)
    farthest = ReduceMax <keepdims = 0> (reaches)
    steps = Add(farthest, one)
    size = Shape(firsts)
    start = Expand(all_bits, size)
    end = Loop (steps, "", start) <body = step (int64 index, bool going, int64[N] before)
        => (bool still_going, int64[N] after) {
        still_going = Identity(going)
        wanted = Add(firsts, index)
        done = Greater(wanted, lasts)
        places = Where(done, lasts, wanted)
        byte = Gather(bytes, places)
        mixed = BitwiseXor(before, byte)
        entry = BitwiseAnd(mixed, low_byte)
        remainder = Gather(table, entry)
        shifted = Div(before, byte_values)
        moved = BitwiseXor(shifted, remainder)
        after = Where(done, before, moved)
    }>
    hashes = BitwiseXor(end, all_bits)
}"""

# Each row's first `size` different codes. A spare row and a spare column take all the others.
_BAG = """Bag (codes, rows, count, vocabulary, size) => (bags) {
    zero = Constant <value_int = 0> ()
    one = Constant <value_int = 1> ()
    first_axis = Constant <value_ints = [0]> ()
    corner = Constant <value_ints = [0, 0]> ()
    spares = Constant <value_ints = [-1, -1]> ()
    known = Greater(codes, zero)
    homes = Where(known, rows, count)
    offsets = Mul(homes, vocabulary)
    keys = Add(offsets, codes)
    distinct = Unique <sorted = 0> (keys)
    distinct_rows = Div(distinct, vocabulary)
    all = Shape(distinct)
    sorted_rows, order = TopK <largest = 0> (distinct_rows, all)
    sorted_keys = Gather(distinct, order)
    sorted_codes = Mod(sorted_keys, vocabulary)
    total = Size(distinct)
    places = Range(zero, total, one)
    height = Add(count, one)
    width = Add(size, one)
    heights = Unsqueeze(height, first_axis)
    widths = Unsqueeze(width, first_axis)
    beyond = Expand(total, heights)
    row_starts = ScatterElements <reduction = "min"> (beyond, sorted_rows, places)
    own_starts = Gather(row_starts, sorted_rows)
    ranks = Sub(places, own_starts)
    columns = Min(ranks, size)
    row_offsets = Mul(sorted_rows, width)
    cells = Add(row_offsets, columns)
    area = Mul(heights, widths)
    blank = Expand(zero, area)
    filled = ScatterElements <reduction = "max"> (blank, cells, sorted_codes)
    shape = Concat <axis = 0> (heights, widths)
    whole = Reshape(filled, shape)
    bags = Slice(whole, corner, spares)
}"""


def functions(opset: int) -> list[FunctionProto]:
    header = f'<domain: "{DOMAIN}", opset_import: ["": {opset}]>'
    return [parser.parse_function(header + x) for x in (_SPLIT, _SPELL, _SPANS, _CRC, _BAG)]


def spellings(letters: str) -> dict[str, str]:
    """The space, and each character that is one of the letters in some case, as it is hashed."""
    known, found = set(letters), {" ": "><"}
    for character in map(chr, range(sys.maxunicode + 1)):
        if not known.isdisjoint(fold := character.casefold()):
            found[character] = "".join(x if is_letter(x) else "><" for x in fold)
    return found


def byte_table(spelt: Mapping[str, str]) -> tuple[list[int], NDArray[np.int64]]:
    """Each character's row, and the rows of bytes, padded with zeros."""
    table = np.array([text.encode() for text in (*_UNKNOWN, *spelt.values())])
    rows = list(range(len(_UNKNOWN), len(table)))
    return rows, table.view(np.uint8).reshape(len(table), -1).astype(np.int64)
