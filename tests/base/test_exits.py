from unittest.mock import Mock

import pytest

from dalang.base import exits


def test_ctrl_c_abandons_only_the_work_that_it_falls_in():
    works = [Mock(), Mock(side_effect=KeyboardInterrupt), Mock()]
    for key, work in enumerate(works):
        exits.at_exit(key, work)
    with pytest.raises(KeyboardInterrupt):
        exits.finish()
    assert [work.call_count for work in works] == [1, 1, 1]
