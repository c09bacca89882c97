"""Choosing the rows that are held out from training."""

from dalang.base.splits.dealing import Rows, Split
from dalang.base.splits.overlaps import rows_overlap
from dalang.base.splits.splitter import RowKeys, Splitter, note_untrained

__all__ = ["RowKeys", "Rows", "Split", "Splitter", "note_untrained", "rows_overlap"]
