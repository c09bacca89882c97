"""Ctrl-C in any kind of loop runs each `finally` once, and loses no variable."""

import signal

import pytest

import dalang

LOOPS = [
    "while true; end",
    "while true; x = 1; end",
    "while x > 0; x += x - 1; end",
    "while x > 0; if x < 0; x = 2; end; end",
    "while true; if x > 0; continue; end; x = 2; end",
    "while true; if x < 0; x = 2; else; continue; end; x = 3; end",
    "while true; try; continue; catch; end; end",
    'while true; try; error("no"); catch; end; end',
    "while true; while x < 0; end; end",
    "for i = 0 to inf; end",
    "for i = 0 to 1e15; if x < 0; x = 2; end; end",
    "for i = 0 to 1e15; for j in (1, 2); if j > 1; break; end; end; end",
    "y = map(0 to 1e5, a => length(map(0 to 1e5, b => b)))",
]
PLACES = {
    "try": "try\n{loop}\nfinally\nruns += 1\nend",
    "function": "function f(x)\nglobal runs\ntry\n{loop}\nfinally\nruns += 1\nend\nend\nf(1)",
    "finally": "try\ntry\nx = 1\nfinally\n{loop}\nend\nfinally\nruns += 1\nend",
    "top level": "for turn = 0 to 0\nruns += 1\nend\n{loop}",
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("loop", LOOPS)
def test_an_interrupted_loop_tidies_up(loop, place):
    code, engine = PLACES[place].format(loop=loop), dalang.Engine()
    sightings = []

    def interrupt(number, frame):
        if frame.f_code.co_filename == "loop.da":
            sightings.append(number)
            if len(sightings) == 2:  # the first may come before the loop has begun
                raise KeyboardInterrupt

    engine.run("x = 1; runs = 0")
    usual = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
    try:
        with pytest.raises(KeyboardInterrupt):
            engine.run(code, "loop.da")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)
    assert engine["runs"] == 1
