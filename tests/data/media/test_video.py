import gc
import tracemalloc
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dalang
from dalang.data.media import opening, pictures, video

H264 = {"codec": "libx264", "pixels": "yuv420p"}


def field(moments, name):
    return np.array([moment[name] for moment in moments])


def test_each_frame_comes_with_its_time_sound_and_level(make, watch, noise):
    frames, sound = noise.frames(5), noise.sound(4000)
    moments = watch(make(frames=frames, sound=sound))
    assert list(moments[0]) == ["time", "frame", "audio", "level"]
    assert_allclose(field(moments, "time"), np.arange(5) / 10)
    assert_array_equal(field(moments, "frame"), frames / 255)
    assert_array_equal(field(moments, "audio"), sound.reshape(5, 800))
    assert_allclose(field(moments, "level"), np.sqrt(np.mean(sound.reshape(5, 800) ** 2, 1)), 1e-6)


@pytest.mark.parametrize("name", ["film.mov", "film.mkv"])
def test_sound_does_not_drift_at_29_97_frames_a_second(make, watch, noise, name):
    fps, count = Fraction(30000, 1001), 300
    ramp = np.arange(445_000) / 2**20
    path = make(name, noise.frames(count), ramp, fps=fps, rate=44100, **H264)
    audio = field(watch(path), "audio") * 2**20
    assert audio.shape == (count, 1471)
    assert_array_equal(np.diff(audio), 1)
    slack = 23 if name == "film.mkv" else 0.5  # Matroska keeps whole milliseconds
    assert_allclose(audio[:, 0], np.arange(count) * 44100 / float(fps), atol=slack + 1e-6)


@pytest.mark.parametrize("name", ["film.mov", "film.mkv"])
def test_a_variable_frame_rate(make, watch, noise, name):
    times, sound = [0, 0.02, 0.1, 0.5, 0.53, 0.9], noise.sound(16000)
    moments = watch(make(name, noise.frames(6), sound, times=times, **H264))
    assert_allclose(field(moments, "time"), times)
    length = field(moments, "audio").shape[1]
    assert 400 < length < 2000
    for time, moment in zip(times, moments, strict=True):
        assert_array_equal(moment["audio"], sound[round(time * 8000) :][:length])


@pytest.mark.parametrize("name", ["film.mov", "film.mkv"])
def test_a_sound_late_in_a_long_frame_is_noticed(make, watch, noise, name):
    times, sound = [0, 0.1, 0.2, 1.7, 1.8, 1.9], np.zeros(16000)
    sound[6000:12000] = 0.5  # from 0.75 s to 1.5 s, while the third frame is shown
    path = make(name, noise.frames(6), sound, times=times, **H264)
    moments = list(video.read_video(path, None, False, 0.4))
    assert_allclose(field(moments, "level"), [0, 0, 0.5, 0, 0, 0], atol=1e-6)
    assert [moment["time"] for moment in moments if moment["frame"] is not None] == [0.2]


def test_sound_that_starts_late_pauses_and_ends_early(make, watch, noise):
    sound = noise.sound(4000)
    moments = watch(make(frames=noise.frames(15), sound=sound, starts=(0.25, 0.85)))
    expected = np.zeros(12000)
    expected[2000:4000], expected[6800:8800] = sound[:2000], sound[2000:]
    assert_array_equal(field(moments, "audio").ravel(), expected)


def test_a_picture_that_starts_late(make, watch, noise):
    sound = noise.sound(16000)
    moments = watch(make(frames=noise.frames(3), sound=sound, times=[1, 1.1, 1.2]))
    assert_allclose(field(moments, "time"), [0, 0.1, 0.2])
    assert_array_equal(field(moments, "audio").ravel(), sound[8000:10400])


@pytest.mark.parametrize(
    ("name", "codec", "audio_codec"),
    [
        ("film.mp4", "libx264", "aac"),
        ("film.mkv", "libx264", "aac"),
        ("film.ts", "libx264", "aac"),
        ("film.flv", "libx264", "aac"),
        ("film.mpg", "mpeg2video", "mp2"),
        ("film.webm", "libvpx-vp9", "libopus"),
        ("film.avi", "mpeg4", "pcm_s16le"),
        ("film.avi", "libx264", "pcm_s16le"),
        ("film.wmv", "wmv2", "pcm_s16le"),
    ],
)
def test_a_flash_and_its_beep_stay_together(make, watch, name, codec, audio_codec):
    frames, sound = np.zeros((50, 32, 32, 3), np.uint8), np.zeros((50, 1920))
    frames[30], sound[30] = 255, 0.5 * np.sin(np.arange(1920) / 10)
    codecs = {"codec": codec, "pixels": "yuv420p", "audio_codec": audio_codec}
    moments = watch(make(name, frames, sound.ravel(), fps=25, rate=48000, **codecs))
    assert_allclose(field(moments, "time"), np.arange(50) / 25, atol=1e-3)
    assert field(moments, "frame").mean(axis=(1, 2, 3)).argmax() == 30
    assert field(moments, "level").argmax() == 30
    assert moments[30]["level"] == pytest.approx(0.5 / 2**0.5, abs=0.05)


def test_recordings_joined_end_to_end_go_on_in_time(make, watch, noise):
    sound = 0.5 * np.sin(np.arange(48 * 1024) / 10)
    path = make("a.ts", noise.frames(10), sound, rate=48000, audio_codec="aac", **H264)
    path.write_bytes(path.read_bytes() * 2)
    moments = watch(path)
    assert_allclose(field(moments, "time"), np.arange(20) / 10, atol=1e-6)
    assert field(moments, "level").min() > 0.2


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_broadcast_recorded_from_mid_picture_starts_at_a_whole_one(make, watch, noise, codec):
    def prepare(stream):
        stream.codec_context.gop_size = 10

    sound = {"sound": noise.sound(96000), "rate": 48000, "audio_codec": "mp2"}
    path = make(
        "a.ts", noise.frames(50), codec=codec, pixels="yuv420p", fps=25, prepare=prepare, **sound
    )
    whole = field(watch(path), "frame")
    path.write_bytes(path.read_bytes()[188 * 12 :])
    frames = field(watch(path), "frame")
    assert 40 <= len(frames) < 50
    assert_array_equal(frames, whole[-len(frames) :])


def test_an_empty_sound_track_is_silence(make, watch, noise):
    moments = watch(make(frames=noise.frames(3), sound=np.zeros(0)))
    assert_array_equal(field(moments, "audio"), np.zeros((3, 800)))


def test_memory_stays_small_when_all_the_sound_is_stored_last(make, noise):
    sound = noise.sound(40 * 48000)
    options = {"max_interleave_delta": "1"}
    path = make("a.mkv", noise.frames(400), sound, rate=48000, options=options)
    with av.open(path) as file:
        kinds = [packet.stream.type for packet in file.demux() if packet.size]
    assert kinds[:390] == ["video"] * 390
    tracemalloc.start()
    try:
        for index, moment in enumerate(video.read_video(path, None, False, None)):
            assert np.array_equal(moment["audio"], sound[index * 4800 :][:4800])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert index == 399
    assert peak < sound.nbytes / 10


def test_quiet_frames_are_never_converted(make, watch, noise, monkeypatch):
    converted, convert = [], pictures.Converter.__call__
    monkeypatch.setattr(
        pictures.Converter,
        "__call__",
        lambda self, frame: converted.append(frame.time) or convert(self, frame),
    )
    frames, sound = noise.frames(5), np.repeat([0, 0.5, 0.25, 0.125, -0.5], 800)
    moments = watch(make(frames=frames, sound=sound), "audio_above = 0.25")
    assert [moment["frame"] is None for moment in moments] == [True, False, True, True, False]
    assert converted == [0.1, 0.4]
    assert_array_equal(moments[4]["frame"], frames[4] / 255)
    assert_array_equal(field(moments, "audio").ravel(), sound)


def test_a_film_with_no_sound(make, watch, noise):
    path = make(frames=noise.frames(3))
    assert [(len(moment["audio"]), moment["level"]) for moment in watch(path)] == [(0, 0)] * 3
    with pytest.raises(dalang.DaError, match="has no sound, so no frame could pass"):
        watch(path, "audio_above = 0.1")


@pytest.mark.parametrize("turns", range(4))
def test_a_phone_film_is_turned_upright(make, watch, noise, turns):
    frames = noise.frames(2)
    prepare = lambda stream: stream.set_display_rotation(90 * turns)  # noqa: E731
    path = make("phone.mov", frames, codec="png", pixels="rgb24", prepare=prepare)
    assert_array_equal(field(watch(path), "frame"), np.rot90(frames, turns, (1, 2)) / 255)
    assert watch(path, "size = [4, 6], gray = true")[1]["frame"].shape == (4, 6, 1)


@pytest.mark.parametrize("options", ["", "size = [4, 4]"])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("space", "red", "blue"), [(6, 0.299, 0.114), (1, 0.2126, 0.0722)])
def test_colour_range_and_matrix(make, watch, options, full, space, red, blue):
    colours = np.array([[0, 0, 0], [1, 1, 1], [0.8, 0.3, 0.1], [0.1, 0.6, 0.9]])
    luma = colours @ [red, 1 - red - blue, blue]
    chroma = (colours[:, [2, 0]] - luma[:, None]) / [2 - 2 * blue, 2 - 2 * red]
    y, uv = (255 * luma, 255 * chroma + 128) if full else (219 * luma + 16, 224 * chroma + 128)
    planes = np.repeat(np.round(np.c_[y, uv]), [256, 64, 64], axis=1).astype(np.uint8)
    frames = [av.VideoFrame.from_ndarray(p.reshape(24, 16), "yuv420p") for p in planes]

    def tag(stream):
        for tagged in (stream.codec_context, *frames):
            tagged.color_range, tagged.colorspace = 1 + full, space

    path = make(frames=frames, pixels="yuv420p", prepare=tag)
    assert_allclose(field(watch(path, options), "frame")[:, 1, 1], colours, atol=1.5 / 255)
    grey = field(watch(path, f"gray = true, {options}"), "frame")
    assert_allclose(grey[:, 1, 1, 0], colours @ [0.299, 0.587, 0.114], atol=1.5 / 255)


def test_frames_keep_one_shape_when_the_resolution_changes(make, watch):
    parts = [
        make(f"{side}.h264", np.full((3, side, side, 3), 128, np.uint8), **H264)
        for side in (16, 32)
    ]
    parts[0].write_bytes(b"".join(map(Path.read_bytes, parts)))
    assert_allclose(field(watch(parts[0]), "frame"), np.full((6, 16, 16, 3), 0.5), atol=0.01)


@pytest.mark.parametrize(
    "code",
    [
        "for moment in read_video(path); break; end",
        "first = collect(take(read_video(path), 1))",
        "film = read_video(path); film = none",
        "film = read_video(path); all = collect(film)",
        'try; for moment in read_video(path); error("stop"); end; catch e; end',
    ],
)
def test_files_are_closed_without_waiting_for_the_collector(make, noise, monkeypatch, code):
    opened, open_file = [], opening.open_file
    monkeypatch.setattr(opening, "open_file", lambda p: opened.append(open_file(p)) or opened[-1])
    engine = dalang.Engine()
    engine["path"] = str(make(frames=noise.frames(5), sound=noise.sound(4000)))
    gc.disable()
    try:
        engine.run(code)
        assert [file.closed for file in opened] == [True, True]
    finally:
        gc.enable()
