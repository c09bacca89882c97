import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps

import dalang


@pytest.fixture
def reread(run, tmp_path):
    """Saves a Pillow image, and reads it back with these options."""

    def reread(image, name="picture.png", options="", **saving):
        image.save(tmp_path / name, **saving)
        return run(f"read_image(path, {options})", tmp_path / name)

    return reread


@pytest.fixture
def photo():
    """Smooth, with no symmetry and odd sides."""
    row, column = np.mgrid[:31, :45]
    return Image.fromarray(np.dstack([8 * row, 5 * column, 250 - 3 * column]).astype(np.uint8))


@pytest.mark.parametrize("ending", ["png", "bmp", "tiff", "webp", "ppm"])
def test_lossless_formats_are_exact(reread, photo, ending):
    assert_array_equal(reread(photo, f"a.{ending}", lossless=True), np.asarray(photo) / 255)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_agrees_with_pillow(reread, photo, tmp_path, mode, progressive):
    ours = reread(photo.convert(mode), "a.jpg", progressive=progressive, subsampling="4:4:4")
    with Image.open(tmp_path / "a.jpg") as saved:
        assert np.abs(ours * 255 - np.asarray(saved.convert("RGB"))).mean() < 1


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(reread, photo, ending, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    ours = reread(photo, f"a.{ending}", exif=exif, quality=95)
    photo.info["exif"] = exif.tobytes()
    assert np.abs(ours * 255 - np.asarray(ImageOps.exif_transpose(photo))).mean() < 3


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "P with alpha"])
def test_palettes_and_alpha_are_laid_over_white(reread, photo, noise, mode):
    if mode in ("LA", "RGBA", "P with alpha"):
        photo.putalpha(Image.fromarray(noise.random.integers(0, 256, (31, 45), np.uint8)))
    image = photo.quantize() if mode.startswith("P") else photo.convert(mode)
    shown = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    assert_allclose(reread(image) * 255, np.asarray(shown)[..., :3], atol=1.01)
    grey = reread(image, options="gray = true")
    assert_allclose(grey * 255, np.asarray(shown.convert("L"))[..., None], atol=1.01)


@pytest.mark.parametrize("ending", ["png", "jpg", "webp", "tiff"])
def test_a_colour_profile_does_no_harm(reread, photo, ending):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    plain = reread(photo, f"a.{ending}")
    for _ in range(5):
        assert_array_equal(reread(photo, f"a.{ending}", icc_profile=profile), plain)


def test_hidden_colours_do_not_bleed_when_shrinking(reread):
    pixels = np.zeros((16, 16, 4), np.uint8)
    pixels[::2], pixels[1::2] = (255, 0, 0, 0), (0, 0, 0, 255)
    assert_allclose(reread(Image.fromarray(pixels), options="size = [2, 2]"), 0.5, atol=0.01)


@pytest.mark.parametrize("ending", ["png", "tiff"])
def test_16_bit_grey_keeps_its_precision(reread, noise, ending):
    pixels = noise.random.integers(0, 65536, (9, 7), np.uint16)
    image, expected = Image.fromarray(pixels), pixels[..., None] / 65535
    assert_array_equal(reread(image, f"a.{ending}", "gray = true"), expected)
    assert_array_equal(reread(image, f"a.{ending}"), expected.repeat(3, axis=2))


@pytest.mark.parametrize("layout", ["rgb48be", "rgba64be"])
def test_16_bit_colour_keeps_its_precision(make, run, noise, layout):
    pixels = noise.random.integers(0, 65536, (8, 8, 4 if "a" in layout else 3), np.uint16)
    path = make("a.png", [av.VideoFrame.from_ndarray(pixels, layout)], codec="png", pixels=layout)
    alpha = pixels[..., 3:] / 65535 if "a" in layout else 1
    expected = pixels[..., :3] / 65535 * alpha + 1 - alpha
    assert_allclose(run("read_image(path)", path), expected, atol=1e-5)


@pytest.mark.parametrize("size", [(4, 6), (8, 2), (2, 2)])
def test_shrinking_averages_over_areas(reread, noise, size):
    pixels = noise.frames(1)[0]
    blocks = pixels.reshape(size[0], 16 // size[0], size[1], -1, 3).mean(axis=(1, 3))
    ours = reread(Image.fromarray(pixels), options=f"size = {list(size)}")
    assert_allclose(ours * 255, blocks, atol=1.5)


@pytest.mark.parametrize("size", [[1, 1], [3, 2000], [2000, 1]])
def test_extreme_changes_of_size(reread, size):
    ours = reread(Image.new("RGB", (1500, 700), (51, 102, 204)), options=f"size = {size}")
    assert_allclose(ours, np.broadcast_to([0.2, 0.4, 0.8], (*size, 3)), atol=0.01)


@pytest.mark.parametrize("size", ["[1e6, 1e6]", "[0, 4]", "[4]", "[2.5, 4]", "64", "[1e300, 1]"])
def test_a_wrong_size_is_refused(reread, photo, size):
    with pytest.raises(dalang.DaError, match=r"must be \[height, width\], each from 1 to 16000"):
        reread(photo, options=f"size = {size}")


def test_a_header_that_claims_a_huge_picture_is_refused(run, tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 100000 100000 255\n" + bytes(100))
    with pytest.raises(dalang.DaError, match="too large"):
        run("read_image(path)", tmp_path / "a.pgm")


def test_a_picture_larger_than_memory_is_refused(reread, photo, monkeypatch):
    monkeypatch.setattr("dalang.base.memory._installed_bytes", lambda: 1e9)
    with pytest.raises(dalang.DaError, match=r"this picture needs 7\.68 GB"):
        reread(photo, options="size = [16000, 16000]")


@pytest.mark.parametrize("ending", ["png", "jpg", "bmp", "webp", "gif", "tiff"])
@pytest.mark.parametrize("share", [0.1, 0.6, 0.9])
def test_a_cut_off_picture_is_an_error(reread, run, noise, tmp_path, ending, share):
    path = tmp_path / f"a.{ending}"
    reread(Image.fromarray(np.vstack(noise.frames(8))), path.name)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(dalang.DaError, match="cut off"):
        run("read_image(path)", path)


@pytest.mark.parametrize("compression", ["jpeg", "tiff_lzw", "tiff_adobe_deflate", "packbits"])
@pytest.mark.parametrize("mode", ["RGB", "YCbCr", "CMYK"])
def test_compressed_tiff(reread, compression, mode):
    image = Image.new("RGB", (32, 16), (200, 100, 50)).convert(mode)
    ours = reread(image, "a.tiff", compression=compression)
    assert_allclose(ours * 255, np.broadcast_to([200, 100, 50], (16, 32, 3)), atol=3)


@pytest.mark.parametrize("size", [(20, 7), (30, 44), (31, 1)])
def test_a_pixel_that_an_edge_cuts_is_shared(reread, photo, size):
    fine = np.asarray(photo).repeat(size[0], axis=0).repeat(size[1], axis=1)
    expected = fine.reshape(size[0], 31, size[1], 45, 3).mean(axis=(1, 3))
    assert_allclose(reread(photo, options=f"size = {list(size)}") * 255, expected)


def test_enlarging_interpolates(reread, photo):
    expected = np.asarray(photo.resize((100, 70), Image.Resampling.BILINEAR))
    assert_allclose(reread(photo, options="size = [70, 100]") * 255, expected, atol=1)


def test_16_bit_grey_with_its_own_white_or_a_clear_level(reread):
    image = Image.fromarray(np.array([[0, 1000, 65535]], np.uint16))
    levels = np.array([0, 1000 / 65535, 1])
    assert_allclose(reread(image, "a.pgm")[0, :, 0], levels)
    assert_allclose(reread(image, "a.tiff", tiffinfo={262: 0})[0, :, 0], 1 - levels)
    assert_allclose(reread(image, transparency=1000)[0, :, 0], [0, 1, 1])


@pytest.mark.parametrize(("name", "codec"), [("a.tiff", "tiff"), ("a.ppm", "ppm")])
def test_16_bit_colour_in_other_formats(make, run, noise, name, codec):
    pixels = noise.random.integers(0, 65536, (8, 8, 3), np.uint16)
    layout = "rgb48le" if codec == "tiff" else "rgb48be"
    path = make(name, [av.VideoFrame.from_ndarray(pixels, layout)], codec=codec, pixels=layout)
    assert_allclose(run("read_image(path)", path), pixels / 65535, atol=1e-5)


@pytest.mark.parametrize("ending", ["gif", "webp", "png", "tiff", "avif"])
def test_an_animation_gives_its_first_frame(reread, ending):
    first, second = (Image.new("RGB", (16, 16), colour) for colour in ("white", "black"))
    assert reread(first, f"a.{ending}", save_all=True, append_images=[second]).min() > 0.98


@pytest.mark.parametrize("mode", ["F", "I"])
def test_numbers_with_no_white_are_refused(reread, mode):
    with pytest.raises(dalang.DaError, match="no level of it means white"):
        reread(Image.new(mode, (2, 2), 300), "a.tiff")
