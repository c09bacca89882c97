"""The exchanges between processes, played by threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dalang.base.cluster import Abandoned, Cluster


def play(*scripts):
    """What each process's script gives, or why it was abandoned."""
    barrier, board = threading.Barrier(len(scripts), timeout=60), [b""] * len(scripts)

    def process(index):
        def exchange(mine):
            board[index] = mine
            barrier.wait()
            messages = list(board)
            barrier.wait()
            return messages

        cluster = Cluster(index, len(scripts), exchange)
        try:
            return scripts[index](cluster)
        except Abandoned as stop:
            return stop.code
        finally:
            cluster.leave()

    with ThreadPoolExecutor(len(scripts)) as pool:
        return list(pool.map(process, range(len(scripts))))


def using_files(before, after):
    def script(cluster):
        for _ in range(before):
            cluster.meet()
        decision = cluster.leaders(7 + cluster.index)
        for _ in range(after):
            cluster.meet()
        return decision

    return script


def test_processes_may_use_unlike_numbers_of_files():
    assert play(using_files(2, 3), using_files(0, 0), using_files(5, 1)) == [7, 7, 7]


def test_processes_that_have_gone_separate_ways_stop():
    first, second = play(lambda cluster: cluster.leaders(1), lambda c: c.dissenter([b"model"]))
    assert first.startswith("process 1 has taken another way")
    assert second.startswith("process 0 has taken another way")


def test_a_process_that_is_needed_and_has_left_stops_the_others():
    stopped = "process 1 has stopped, so this one cannot go on"
    assert play(using_files(1, 0), lambda _: None, using_files(0, 0)) == [stopped, None, stopped]


def test_after_contact_is_lost_files_can_be_used_but_nothing_decided():
    cluster = Cluster(0, 2, lambda _: pytest.fail("it would wait for ever"), broken=True)
    cluster.meet()
    with pytest.raises(Abandoned, match="lost contact"):
        cluster.leaders(1)
