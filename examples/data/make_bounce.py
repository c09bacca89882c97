"""Writes bounce.mp4: three seconds of a ball that beeps each time it lands."""

from pathlib import Path

import av
import numpy as np

HEIGHT, WIDTH, FRAME_RATE, SAMPLE_RATE, SECONDS = 48, 64, 10, 8000, 3


def picture(time: float) -> np.ndarray:
    row, column = np.mgrid[:HEIGHT, :WIDTH]
    ball_row, ball_column = 41.5 - 34 * abs(np.cos(np.pi * time)), 8 + 16 * time
    ball = np.clip(6 - np.hypot(row - ball_row, column - ball_column), 0, 1)[..., None]
    return (ball * (255, 170, 40) + (1 - ball) * (20, 30, 70)).astype(np.uint8)


def beeps() -> np.ndarray:
    time = np.arange(SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    landed = (time % 1 >= 0.5) & (time % 1 < 0.6)
    pitch = 440 * (1 + time // 1)
    return (0.5 * landed * np.sin(2 * np.pi * pitch * time)).astype(np.float32)


with av.open(Path(__file__).with_name("bounce.mp4"), "w") as film:
    video = film.add_stream("libx264", FRAME_RATE, height=HEIGHT, width=WIDTH)
    audio = film.add_stream("aac", SAMPLE_RATE, layout="mono")
    for index in range(SECONDS * FRAME_RATE):
        film.mux(video.encode(av.VideoFrame.from_ndarray(picture(index / FRAME_RATE))))
    sound = av.AudioFrame.from_ndarray(beeps()[None], "fltp", "mono")
    sound.sample_rate, sound.pts = SAMPLE_RATE, 0
    film.mux([*audio.encode(sound), *audio.encode(), *video.encode()])
