"""Each way of storing a picture gives its values, or a message that names the cause."""

import struct
import subprocess
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from swarmclust import segment
from swarmclust.pictures.formats import read_raster
from swarmclust.pictures.indexed import IndexedPicture

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(kind="u1", *bands):
    rng, shape = np.random.default_rng(0), (20, 36, *bands)
    if np.dtype(kind).kind == "f":
        return rng.normal(size=shape).astype(kind)
    return rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind, endpoint=True)


def indexed(name):
    return IndexedPicture.of(name, read_raster(name))


def read(name="in.tif"):
    """Return the upright values, masked where they are left out."""
    picture = indexed(name)
    values = np.ma.array(picture.colors.take(picture.index, axis=0, mode="clip"))
    values[picture.index == len(picture.colors)] = np.ma.masked
    assert picture.counts.sum() == values[..., 0].count()
    return values[..., 0] if values.shape[2] == 1 else values


def tiff(values, no_data=None, tags=(), **settings):
    tags = [*tags, *([(42113, "s", 0, no_data)] if no_data else [])]
    tifffile.imwrite("in.tif", values, extratags=tags, **settings)
    return "in.tif"


def retag(**values):
    with tifffile.TiffFile("in.tif", mode="r+") as file:
        for name, value in values.items():
            file.pages[0].tags[name].overwrite(value)


def png(rows, width, depth, color_type, **extra):
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, len(rows), depth, color_type, 0, 0, 0),
        *(name.encode() + data for name, data in extra.items()),
        b"IDAT" + zlib.compress(b"".join(b"\0" + bytes(row) for row in rows)),
        b"IEND",
    )
    framed = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks]
    Path("in.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return "in.png"


def same(got, wanted):
    return np.ma.array(got).tolist() == np.ma.array(wanted).tolist()


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize(
    "settings",
    [{}, {"byteorder": ">", "compression": "lzw"}, {"bigtiff": True, "tile": (16, 16)}],
    ids=["plain", "big-endian", "tiled"],
)
def test_every_type_and_layout_gives_the_stored_values(kind, settings):
    assert same(read(tiff(noise(kind), **settings)), noise(kind))
    for model, bands in ("rgb", 3), ("minisblack", 2), ("minisblack", 5):
        values = noise(kind, bands)
        tags = {"photometric": model, **settings}
        assert same(read(tiff(values, planarconfig="contig", **tags)), values)
        assert same(read(tiff(np.moveaxis(values, 2, 0), planarconfig="separate", **tags)), values)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "mode", "settings"),
    [
        ("in.tif", "L", {}),
        ("in.tif", "RGBA", {"compression": "tiff_lzw"}),
        ("in.tif", "1", {"compression": "group4"}),
        ("in.png", "RGBA", {}),
        ("in.png", "I;16", {}),
        ("in.webp", "RGB", {"lossless": True}),
        ("in.jpg", "L", {"quality": 100}),
    ],
)
def test_every_orientation_is_turned_upright(orientation, name, mode, settings):
    image = Image.fromarray(noise("u2") if mode == "I;16" else noise("u1", 4) | 1).convert(mode)
    image.getexif()[0x0112] = orientation
    image.save(name, exif=image.getexif(), **settings)
    wanted = np.asarray(ImageOps.exif_transpose(image)) * (255 if mode == "1" else 1)
    if mode == "RGBA":
        assert same(indexed(name).alpha, wanted[..., 3])
        wanted = wanted[..., :3]
    assert np.abs(read(name).astype(int) - wanted).max() <= 2 * (name == "in.jpg")


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        *((mode, None) for mode in ("1", "P", "PA", "LA", "CMYK", "LAB", "YCbCr")),
        ("1", "group3"),
        ("YCbCr", "tiff_lzw"),
    ],
)
def test_colour_models_are_converted_as_pillow_converts_them(mode, compression):
    image = Image.fromarray(noise("u1", 3)).convert(mode)
    if mode == "CMYK":
        image = Image.frombytes(mode, image.size, noise("u1", 4).tobytes())
    image.save("in.tif", compression=compression)
    wanted = np.asarray(image.convert("L" if mode in ("1", "LA") else "RGB"), int)
    assert np.abs(read() - wanted).max() <= (compression == "tiff_lzw")


@pytest.mark.parametrize(("model", "bands"), [("ycbcr", 3), ("rgb", 3), ("separated", 4)])
def test_jpeg_inside_tiff(model, bands):
    values = np.full((32, 32, bands), [200, 30, 90, 0][:bands], np.uint8)
    settings = {"photometric": "rgb" if bands == 3 else model, "compression": "jpeg"}
    tiff(values, compressionargs={"outcolorspace": model} if bands == 3 else None, **settings)
    wanted = [200, 30, 90] if bands == 3 else [55, 225, 165]
    assert np.abs(read() - np.array(wanted)).max() <= 2


@pytest.mark.parametrize(
    ("bits", "packed", "wanted"),
    [(1, [0x40], [0, 255]), (2, [0x70], [85, 255]), (4, [0x1F], [17, 255]), (8, [1, 9], [1, 9])],
)
@pytest.mark.parametrize("white_is_zero", [False, True])
def test_shallow_grey_runs_from_black_at_0_to_white_at_255(bits, packed, wanted, white_is_zero):
    tiff(np.uint8([packed]))
    retag(ImageWidth=2, BitsPerSample=bits, PhotometricInterpretation=int(not white_is_zero))
    assert same(read(), [[255 - value if white_is_zero else value for value in wanted]])


def test_12_bits_keep_their_values():
    tiff(np.uint8([[0x00, 0x1F, 0xFE]]))
    retag(ImageWidth=2, BitsPerSample=12)
    assert same(read(), [[1, 4094]])


def test_deep_white_is_zero_keeps_its_values_and_its_look(tmp_path):
    picture = indexed(tiff(np.uint16([[0, 65535]]), photometric="miniswhite"))
    assert picture.hex_codes(picture.colors) == ["#ffffff", "#000000"]
    for name in "o.tif", "o.png":
        picture.write_recolored(tmp_path / name, picture.colors, np.arange(2))
    assert indexed("o.tif").metadata.white_is_zero
    assert same(read("o.tif"), [[0, 65535]])
    assert same(read("o.png"), [[65535, 0]])


def test_premultiplied_colour_is_restored():
    values = np.uint8([[[40, 20, 0, 51], [0, 0, 0, 0], [1, 2, 3, 255]]])
    got = read(tiff(values, photometric="rgb", extrasamples=["assocalpha"]))
    assert got.tolist() == [[[200, 100, 0], [None] * 3, [1, 2, 3]]]


def test_a_band_beside_rgb_is_named_and_not_taken_for_opacity():
    name = tiff(np.uint8([[[1, 2, 3, 0]]]), photometric="rgb", extrasamples=["unspecified"])
    assert same(read(name), [[[1, 2, 3]]])
    assert "has 4 bands" in read_raster(name).notes[0]


@pytest.mark.parametrize("bands", [1, 3])
def test_16_bit_png_with_alpha(bands, tmp_path):
    values = noise("u2", bands + 1)
    values[0, :2, -1] = 0, 1
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(values))
    wanted = np.ma.array(values[..., :-1])
    wanted[0, 0] = np.ma.masked
    assert same(read("in.png"), wanted.squeeze())


@pytest.mark.parametrize(
    ("row", "depth", "color_type", "key", "wanted"),
    [
        ([0x80], 1, 0, [0, 1], 0),
        ([0x60], 2, 0, [0, 1], 170),
        ([0x12], 4, 0, [0, 1], 34),
        ([1, 2], 8, 0, [0, 1], 2),
        ([1, 1, 1, 2], 16, 0, [1, 1], 258),
        ([1, 2, 3, 1, 2, 4], 8, 2, [0, 1, 0, 2, 0, 3], [1, 2, 4]),
        ([1] * 11 + [2], 16, 2, [1] * 6, [257, 257, 258]),
    ],
)
def test_the_transparent_colour_of_a_png_is_left_out(row, depth, color_type, key, wanted):
    got = read(png([row], 2, depth, color_type, tRNS=bytes(key)))
    assert got.mask[0, 0].all()
    assert got[0, 1].tolist() == wanted


@pytest.mark.parametrize(
    ("kind", "blank", "tag"),
    [
        ("i2", -9999, "-9999"),
        ("i2", -9999, "-9999.0"),
        ("u1", 0, "0"),
        ("u8", 2**64 - 1, str(2**64 - 1)),
        ("f4", -9999.9, "-9999.9"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f8", np.finfo("f8").min, "-1.79769313486232e+308"),
        ("f4", np.nan, "nan"),
        ("f8", np.nan, None),
        ("f4", np.inf, None),
    ],
)
def test_pixels_without_data_are_left_out_and_stay_so(kind, blank, tag, tmp_path):
    picture = indexed(tiff(np.array([[10, 20, blank]], kind), tag))
    picture.write_recolored(tmp_path / "o.tif", picture.colors, np.arange(2))
    assert read().tolist() == read("o.tif").tolist() == [[10, 20, None]]


def test_a_no_data_value_that_the_type_cannot_hold_marks_nothing():
    assert same(read(tiff(np.uint8([[0, 241]]), "-9999")), [[0, 241]])


def test_one_missing_band_leaves_a_pixel_out_but_pure_red_stays():
    values = np.uint8([[[9, 0, 0], [0, 0, 0], [1, 2, 3]]])
    assert read(tiff(values, "0", photometric="rgb")).mask[0, :, 0].tolist() == [0, 1, 0]
    tiff(values, "0", photometric="minisblack", planarconfig="contig")
    assert read().mask[0, :, 0].tolist() == [1, 1, 0]


def test_a_centre_on_the_no_data_value_stays_visible(tmp_path):
    picture = indexed(tiff(np.int16([[-1, 1, 0]]), "0"))
    picture.write_recolored(tmp_path / "o.tif", np.zeros((1, 1)), np.zeros(2, int))
    assert read("o.tif").tolist() == [[0, 0, None]]


def test_thumbnails_and_masks_are_not_pages():
    values = noise()
    with tifffile.TiffWriter("in.tif") as file:
        file.write(values[::4, ::4], subfiletype=1)
        file.write(values)
        file.write(values > 99, subfiletype=4, photometric="mask")
        file.write(values[::2, ::2], subfiletype=1)
    assert same(read(), np.ma.masked_less_equal(values, 99))
    assert read_raster("in.tif").pages == 1
    assert read_raster(tiff(np.stack([values, values // 2]))).pages == 2
    assert same(read(), values)


@pytest.mark.parametrize(
    ("values", "tags", "message"),
    [
        (np.ones((2, 2), "c8"), {}, "complex values, which is unsupported"),
        (noise(), {"Compression": 9999}, "compression 9999, which is unsupported"),
        (noise(), {"PhotometricInterpretation": 32803}, "colour model CFA"),
        (noise("u2", 3), {"PhotometricInterpretation": 8}, "16-bit CIELAB"),
        (noise(), {"ImageWidth": 60_000, "ImageLength": 60_000}, "150 megapixels"),
        (noise(), {"ImageWidth": 60_000, "SamplesPerPixel": 999}, "750 million values"),
        (noise(), {"ImageLength": 40}, "damaged"),
    ],
)
def test_a_refusal_names_its_cause(values, tags, message):
    tiff(values, compression="zlib")
    retag(**tags)
    with pytest.raises(ValueError, match=message):
        read()


def test_a_12_bit_jpeg_is_called_unsupported(tmp_path):
    (tmp_path / "in.jpg").write_bytes(imagecodecs.jpeg8_encode(noise("u2") >> 4, bitspersample=12))
    with pytest.raises(ValueError, match=r"unsupported.*12-bit"):
        read("in.jpg")


@pytest.mark.parametrize("compression", [None, "lzw", "jpeg"])
@pytest.mark.parametrize("kept", [6, 100, -100])
def test_a_tiff_that_is_cut_short_is_damaged(compression, kept, tmp_path):
    path = tmp_path / tiff(noise(), compression=compression)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match="damaged"):
        read()


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("bands", [1, 2, 4])
def test_grey_and_bands_are_written_to_tiff_in_their_own_type(kind, bands, tmp_path):
    values = (noise("u1", bands) // 2).astype(kind).squeeze()
    layout = {"planarconfig": "contig"} if bands > 1 else {}
    picture = indexed(tiff(values, photometric="minisblack", **layout))
    for name in "o.tif", "o.jpg":
        picture.write_recolored(
            tmp_path / name, picture.colors * 1.0, np.arange(len(picture.colors))
        )
    assert tifffile.imread("o.tif").dtype == kind
    assert same(tifffile.imread("o.tif"), values)
    assert read("o.jpg").shape[:2] == values.shape[:2]


@pytest.mark.parametrize("name", ["o.png", "o.tif"])
def test_deep_grey_keeps_its_depth_beside_opacity(name, tmp_path):
    values = np.uint16([[[300, 65535], [301, 257], [0, 0]]])
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(values))
    picture = indexed("in.png")
    picture.write_recolored(tmp_path / name, picture.colors, np.arange(2))
    assert same(imagecodecs.imread(name), values)


@pytest.mark.parametrize(("name", "longest"), [("o.webp", 16_383), ("o.JPG", 65_500)])
def test_a_picture_too_long_for_its_format_is_refused(name, longest):
    strip = np.uint8(np.arange(longest + 1) % 2 * 200)[None]
    Image.fromarray(strip).save("in.png")
    with pytest.raises(ValueError, match=f"allows {longest:,} on a side"):
        segment("in.png", 2, out=name)
    Image.fromarray(strip[:, 1:]).save("in.png")
    segment("in.png", 2, out=name)
    assert read(name).shape[:2] == (1, longest)


def test_a_jpeg_does_not_import_the_tiff_libraries():
    script = (
        "import sys; from swarmclust.pictures.formats import read_raster;"
        "read_raster('demo:china');"
        "sys.exit('tifffile' in sys.modules or 'imagecodecs' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
