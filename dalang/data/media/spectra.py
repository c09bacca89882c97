"""The short-time Fourier transform."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits

_BLOCK_SAMPLES = 1 << 16


def spectrogram(samples: NDArray[np.float64], size: int, hop: int) -> NDArray[np.float64]:
    """The magnitudes of each whole Hann window, as windows × frequencies."""
    if len(samples) < size:
        raise DalangError(
            f"a window of {size} samples does not fit in a sound of {len(samples)}",
            "give a smaller `size`" if len(samples) else "a video with no sound has no samples",
        )
    windows = sliding_window_view(samples, size)[:: min(hop, len(samples))]
    shape = (len(windows), size // 2 + 1)
    check_fits(shape, "this spectrogram")
    taper = np.hanning(size + 1)[:-1]
    magnitudes = np.empty(shape)
    count = max(1, _BLOCK_SAMPLES // size)  # overlapping windows are never all copied at once
    for start in range(0, len(windows), count):
        block = slice(start, start + count)
        np.abs(np.fft.rfft(windows[block] * taper), out=magnitudes[block])
    return magnitudes
