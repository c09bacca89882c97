import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import signal

import dalang


def spectrogram(samples, size, hop):
    engine = dalang.Engine()
    engine["samples"] = samples
    return engine.run(f"spectrogram(samples, {size}, {hop})")


@settings(derandomize=True, deadline=None, max_examples=30)
@given(size=st.integers(2, 70), hop=st.integers(1, 90), more=st.integers(0, 300))
@example(size=512, hop=100, more=40_000)
def test_agrees_with_scipy(size, hop, more):
    samples = np.random.default_rng(more).normal(size=size + more)
    transform = signal.ShortTimeFFT(signal.get_window("hann", size), hop, fs=1)
    expected = transform.stft(samples, p0=0, p1=more // hop + 1, k_offset=size // 2)
    np.testing.assert_allclose(spectrogram(samples, size, hop), np.abs(expected).T, atol=1e-10)


def test_a_hop_past_the_end_gives_one_row():
    assert spectrogram(np.ones(10), 4, 1e30).tolist() == [[2, 1, 0]]


@pytest.mark.parametrize(
    ("length", "size", "hop", "words"),
    [
        (10, 11, 1, "a window of 11 samples does not fit in a sound of 10"),
        (0, 4, 1, "a sound of 0"),
        (10, 1, 1, "2 or more"),
        (10, 4, 0, "1 or more"),
        (4_000_000, 2_000_000, 1, "this spectrogram needs .* GB"),
    ],
)
def test_wrong_sizes(length, size, hop, words):
    with pytest.raises(dalang.DaError, match=words):
        spectrogram(np.zeros(length), size, hop)
