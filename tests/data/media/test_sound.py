import io
import wave

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import dalang


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("channels", [1, 2, 6, 8, 12])
def test_integer_samples_are_scaled_and_averaged(run, noise, tmp_path, width, channels):
    top = 2 ** (8 * width - 1)
    samples = noise.random.integers(-top, top, (3001, channels))
    stored = (samples + top * (width == 1)).astype("<i8").view(np.uint8).reshape(-1, 8)[:, :width]
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((channels, width, 44100, 0, "NONE", ""))
        file.writeframes(stored.tobytes())
    sound = run("read_audio(path)", tmp_path / "a.wav")
    assert sound["rate"] == 44100
    assert_allclose(sound["samples"], samples.mean(axis=1) / top, atol=1e-12)


@pytest.mark.parametrize(("layout", "channels"), [("stereo", 2), ("5.1", 6), ("7.1", 8)])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.flac", "flac"),
        ("a.nut", "pcm_s16le_planar"),
        ("a.nut", "pcm_s32le_planar"),
        ("a.aiff", "pcm_s16be"),
        ("a.wav", "pcm_f64le"),
    ],
)
def test_planar_and_packed_channels(make, run, noise, name, codec, layout, channels):
    sound = noise.sound(channels, 5000)
    path = make(name, sound=sound, audio_codec=codec, layout=layout)
    assert_allclose(run("read_audio(path).samples", path), sound.mean(axis=0), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.ogg", "libopus")]
)
def test_lossy_sound_has_none_of_the_encoders_padding(make, run, name, codec):
    tone = 0.5 * np.sin(np.arange(24000) / 20)
    samples = run("read_audio(path).samples", make(name, sound=tone, audio_codec=codec, rate=48000))
    assert len(samples) == 24000
    assert np.abs(samples - tone).mean() < 0.02


def test_a_pause_in_the_timestamps_is_silence(make, run, noise):
    sound = noise.sound(2000)
    samples = run("read_audio(path).samples", make(sound=sound, starts=(0, 1)))
    assert_array_equal(samples, np.r_[sound[:1000], np.zeros(7000), sound[1000:]])


def test_a_pause_longer_than_memory_is_refused(make, run, noise):
    with pytest.raises(dalang.DaError, match="GB of memory"):
        run("read_audio(path)", make(sound=noise.sound(2000), starts=(0, 1e9)))


def test_a_change_of_rate_is_an_error(make, run, noise):
    paths = [
        make(f"{rate}.aac", sound=noise.sound(9000), audio_codec="aac", rate=rate)
        for rate in (44100, 48000)
    ]
    paths[0].write_bytes(paths[0].read_bytes() + paths[1].read_bytes())
    with pytest.raises(dalang.DaError, match="changes from 44100 to 48000"):
        run("read_audio(path)", paths[0])


def test_cover_art_is_a_picture_but_not_a_film(make, run, noise):
    options = {"id3v2_version": "0"}
    path = make("song.mp3", sound=noise.sound(8000), audio_codec="libmp3lame", options=options)
    plain = run("read_audio(path).samples", path)
    cover, png = noise.random.integers(0, 256, (700, 700, 3), np.uint8), io.BytesIO()
    Image.fromarray(cover).save(png, "png", compress_level=0)
    picture = b"\0image/png\0\3\0" + png.getvalue()
    tag = b"APIC" + len(picture).to_bytes(4) + b"\0\0" + picture
    length = bytes(len(tag) >> shift & 127 for shift in (21, 14, 7, 0))
    path.write_bytes(b"ID3\3\0\0" + length + tag + path.read_bytes())
    with av.open(path) as file:
        assert len(file.streams.video) == 1
    assert_array_equal(run("read_audio(path).samples", path), plain)
    assert_array_equal(run("read_image(path)", path), cover / 255)
    with pytest.raises(dalang.DaError, match="has no moving picture"):
        run("read_video(path)", path)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.ogg", "libopus")]
)
@pytest.mark.parametrize(
    "tag",
    [b"TAG" + b"A title".ljust(125), b"APETAGEX" + b"notes" * 90, bytes(900)],
    ids=["id3", "ape", "padding"],
)
def test_tags_at_the_end_are_not_damage(make, run, noise, name, codec, tag):
    path = make(name, sound=noise.sound(16000), audio_codec=codec)
    plain = run("read_audio(path).samples", path)
    path.write_bytes(path.read_bytes() + tag)
    tagged = run("read_audio(path).samples", path)
    assert_array_equal(tagged[: len(plain)], plain)
    assert len(tagged) < len(plain) + 576  # an MP3's last frame may keep its padding


def test_joined_mp3_files_are_read_but_a_hole_is_damage(make, run, noise):
    path = make("a.mp3", sound=noise.sound(48000), rate=48000, audio_codec="libmp3lame")
    data = path.read_bytes()
    path.write_bytes(data + b"TAG".ljust(128) + data)
    assert 96000 <= len(run("read_audio(path).samples", path)) < 104000
    path.write_bytes(data[:3000] + b"\1" * 2000 + data[5000:])
    with pytest.raises(dalang.DaError, match="damaged"):
        run("read_audio(path)", path)


def test_a_title_that_is_not_utf_8(make, run, noise):
    path = make("a.wav", sound=noise.sound(100))
    data = path.read_bytes()
    assert b"Lavf" in data
    path.write_bytes(data.replace(b"Lavf", "Café".encode("cp1252")))
    assert len(run("read_audio(path).samples", path)) == 100


def test_a_sound_of_no_length(run, tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
    assert run(
        "sound = read_audio(path); (length(sound.samples), sound.rate)", tmp_path / "a.wav"
    ) == [0, 8000]


def test_a_missing_track_is_named(make, run, noise):
    with pytest.raises(dalang.DaError, match=r"film\.mkv has no sound"):
        run("read_audio(path)", make(frames=noise.frames(2)))
    for reader in ("read_video", "read_image"):
        with pytest.raises(dalang.DaError, match=r"a\.wav has no (moving )?picture"):
            run(f"{reader}(path)", make("a.wav", sound=noise.sound(100)))
