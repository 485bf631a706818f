"""Reading and writing TIFF files.

tifffile gives the stored values. This module applies the tags that say what they mean: the colour
model, opacity, orientation, and GDAL's marks for pixels without data.
"""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, DATATYPE, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from swarmclust.common.arrays import Array
from swarmclust.pictures.bitmaps import read_bitmap
from swarmclust.pictures.raster import (
    GREY,
    RGB,
    Metadata,
    Raster,
    UnsupportedPictureError,
    alpha_in_type,
    check_size,
    opacity,
)

_NO_DATA_TAG = 42113
_PROFILE_TAG = 34675
# Pixel scale, tie points, transformation, the three tables of keys, and a sensor's coefficients.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_CMYK_INKS = 1
# GIS programs print the largest float, their usual no-data value, with as few as six digits.
_PRINTED_PRECISION = 1e-5
# How many of a pixel's values make its colour, in each colour model that is read.
_COLOR_VALUES = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_GREY_MODELS = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK)
_PILLOW_MODES = {PHOTOMETRIC.YCBCR: "YCbCr", PHOTOMETRIC.CIELAB: "LAB"}
_SCANNER_COMPRESSIONS = (
    COMPRESSION.CCITTRLE,
    COMPRESSION.CCITT_T4,
    COMPRESSION.CCITT_T6,
    COMPRESSION.OJPEG,
    COMPRESSION.THUNDERSCAN,
)


def _name(code: Any) -> str:
    return str(getattr(code, "name", code))


def _needs_libtiff(page: Any) -> bool:
    """Whether the page has an old encoding, of 8 bits at most, that is left to Pillow's libtiff."""
    packed = page.compression not in (COMPRESSION.NONE, *tifffile.TIFF.IMAGE_COMPRESSIONS)
    is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.bitspersample == 8
    return page.compression in _SCANNER_COMPRESSIONS or (is_ycbcr and packed)


def _unsupported_feature(page: Any) -> str | None:
    """Name what keeps a page from being read, if anything does."""
    model = page.photometric
    if page.dtype is None or page.dtype.kind == "c":
        kind = "complex" if page.dtype is not None else f"{page.bitspersample}-bit"
        return f"{kind} values"
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        return f"the compression {_name(page.compression)}"
    if model not in _COLOR_VALUES:
        return f"the colour model {_name(model)}"
    if model == PHOTOMETRIC.SEPARATED and (
        page.tags.valueof("InkSet", _CMYK_INKS) != _CMYK_INKS
        or page.samplesperpixel - len(page.extrasamples) != _COLOR_VALUES[model]
        or page.dtype.kind != "u"
    ):
        return "inks other than CMYK in whole numbers"
    if model in _PILLOW_MODES and (page.bitspersample != 8 or page.dtype.kind != "u"):
        return f"{page.bitspersample}-bit {_name(model)} colour"
    if page.is_subsampled and not _decodes_to_rgb(page):
        return "subsampled colour outside JPEG"
    return None


def _decodes_to_rgb(page: Any) -> bool:
    """Whether the page's codec undoes YCbCr by itself."""
    whole_pixels = page.planarconfig == PLANARCONFIG.CONTIG and not page.extrasamples
    return page.compression in tifffile.TIFF.IMAGE_COMPRESSIONS and whole_pixels


def _no_data_value(page: Any) -> float | None:
    """Return the no-data value, if the page's type holds it. tifffile's own is 0 when in doubt."""
    text = str(page.tags.valueof(_NO_DATA_TAG, "")).strip().replace(",", ".")
    if not text:
        return None
    value = int(text) if text.lstrip("-").isdigit() else float(text)
    if page.dtype.kind == "f":
        return float(page.dtype.type(value))
    limits = np.iinfo(np.uint8 if page.dtype == bool else page.dtype)
    return int(value) if limits.min <= value <= limits.max and value == int(value) else None


def _without_data(values: Array, no_data: float | None, is_rgb: bool) -> Array:
    """Return which pixels hold NaN, an infinity or the no-data value."""
    missing = np.zeros(values.shape[:2], bool)
    if no_data is not None:
        marked = values == no_data
        # In a photograph 0 is also an ordinary amount of one colour: pure red is not missing.
        missing |= marked.all(axis=2) if is_rgb and values.dtype.kind == "u" else marked.any(axis=2)
    if values.dtype.kind == "f":
        missing |= ~np.isfinite(values).all(axis=2)
        extreme = float(np.finfo(values.dtype).max) * (1 - _PRINTED_PRECISION)
        if no_data is not None and abs(no_data) >= extreme:
            missing |= (values * math.copysign(1, no_data) >= extreme).any(axis=2)
    return missing


def _stored_values(source: str, page: Any) -> Array:
    """Return the page's first slice, with shape (height, width, values)."""
    check_size(source, page.imagewidth, page.imagelength, page.samplesperpixel * page.imagedepth)
    check_size(f"A tile of {source}", page.tilewidth, page.tilelength, page.samplesperpixel)
    # tifffile would fill absent strips with zeros, and a JPEG decoder pads a short one.
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if not page.is_contiguous and (
        len(page.dataoffsets) < math.prod(page.chunked) or max(ends) > page.parent.filehandle.size
    ):
        raise EOFError("some of its pixels are missing")
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    values = np.moveaxis(planes[..., 0], 0, 2) if len(planes) > 1 else planes[0]
    return values.view(np.uint8) if values.dtype == bool else values


def _full_scale(page: Any) -> float:
    """Return the stored value for full brightness or opacity."""
    if page.dtype.kind == "f":
        return 1.0
    if isinstance(page.bitspersample, tuple):  # 5, 6 and 5 bits, which tifffile widens to 8
        return 255
    bits = page.bitspersample - 1 if page.dtype.kind == "i" else page.bitspersample
    return 2**bits - 1


def _rescaled(values: Array, factor: Array | float, most: float) -> Array:
    """Return ``values * factor`` in the type of `values`, in which whole numbers stop at `most`."""
    product = np.multiply(values, factor, dtype=np.result_type(values, np.float32))
    if values.dtype.kind != "f":
        np.minimum(np.rint(product, out=product), most, out=product)
    return product.astype(values.dtype)


def _colors(page: Any, values: Array) -> tuple[Array, Metadata]:
    """Return stored values as grey, as bands, or as red, green and blue."""
    model, full, count = page.photometric, _full_scale(page), values.shape[2]
    profile = page.tags.valueof(_PROFILE_TAG)
    if model == PHOTOMETRIC.PALETTE:
        palette = np.asarray(page.colormap).reshape(3, -1).T
        if palette.max() > 255:  # The standard has 16 bits here, but some programs write 8.
            palette = palette >> 8
        return palette.astype(np.uint8)[values[..., 0]], Metadata(RGB, profile)
    if values.dtype == np.uint8 and full < 255:
        values, full = _rescaled(values, 255 / full, 255), 255
    if model == PHOTOMETRIC.SEPARATED:
        light = full - values
        return _rescaled(light[..., :3], light[..., 3:] / np.float32(full), full), Metadata(RGB)
    if model == PHOTOMETRIC.CIELAB or (model == PHOTOMETRIC.YCBCR and not _decodes_to_rgb(page)):
        size = page.imagewidth, page.imagelength
        image = Image.frombytes(_PILLOW_MODES[model], size, values.tobytes())
        return np.asarray(image.convert("RGB")), Metadata(RGB)
    if model not in _GREY_MODELS:
        return values, Metadata(RGB, profile)
    if count > 1:
        return values, Metadata(tuple(f"band_{number}" for number in range(1, count + 1)))
    if model == PHOTOMETRIC.MINISWHITE and values.dtype == np.uint8:
        return 255 - values, Metadata(GREY, profile)
    # Deeper grey is a measurement, so it keeps its values whichever end is white.
    return values, Metadata(GREY, profile, white_is_zero=model == PHOTOMETRIC.MINISWHITE)


def _alpha_position(page: Any) -> tuple[int | None, bool]:
    """Return which of a pixel's values is its opacity, and whether the colour is premultiplied."""
    first = page.samplesperpixel - len(page.extrasamples)
    for position, kind in enumerate(page.extrasamples, first):
        if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
            return position, kind == EXTRASAMPLE.ASSOCALPHA
    untagged_rgba = page.photometric == PHOTOMETRIC.RGB and first == page.samplesperpixel == 4
    return (3 if untagged_rgba else None), False


def _read_page(source: str, page: Any, mask: Any) -> Raster:
    """Return one page. `mask` is another page that is 0 where this one has no data, or None."""
    if feature := _unsupported_feature(page):
        raise UnsupportedPictureError(
            f"{source} is a TIFF with {feature}, which is unsupported. "
            "Save it as a grey or RGB picture."
        )
    no_data = _no_data_value(page)
    page.nodata = no_data or 0  # It fills the tiles that a sparse file leaves out.
    values = _stored_values(source, page)
    alpha, notes = None, []
    position, premultiplied = _alpha_position(page)
    if position is not None:
        stored_alpha, values = values[..., position], np.delete(values, position, axis=2)
        alpha = opacity(stored_alpha, _full_scale(page))
    wanted = _COLOR_VALUES[page.photometric]
    if values.shape[2] < wanted:
        raise ValueError("its pixels have too few values for its colour model")
    if page.photometric not in _GREY_MODELS and values.shape[2] > wanted:
        notes.append(
            f"{source} has {values.shape[2]} bands, and only the colour in the first {wanted} is "
            "clustered. To use them all, save it as a grey (min-is-black) TIFF of several bands."
        )
        values = values[..., :wanted]
    missing = _without_data(values, no_data, is_rgb=wanted > 1)
    if mask is not None:
        missing |= _stored_values(source, mask)[..., 0] == 0
    if premultiplied:
        full = _full_scale(page)
        divisor = np.where(stored_alpha > 0, stored_alpha, full)
        values = _rescaled(values, full / divisor[..., None], full)
    pixels, metadata = _colors(page, values)
    if missing.any():
        notes.append(f"Pixels without data are left out: {missing.sum():,} in {source}.")
        if alpha is None:
            alpha = np.full(missing.shape, 255, np.uint8)
            metadata.no_data = math.nan if no_data is None and pixels.dtype.kind == "f" else no_data
        alpha[missing] = 0
    return Raster(pixels, metadata, alpha, page.tags.valueof("Orientation"), notes=notes)


def _georeference(page: Any) -> tuple[Any, ...]:
    """Return the page's GeoTIFF tags."""

    def stored(tag: Any) -> Any:
        if tag.dtype != DATATYPE.ASCII:
            return np.ravel(tag.value).tolist()
        # tifffile strips spaces from text, and the keys point into it by position.
        page.parent.filehandle.seek(tag.valueoffset)
        return page.parent.filehandle.read(tag.count)

    tags = filter(None, map(page.tags.get, _GEO_TAGS))
    return tuple((tag.code, tag.dtype, tag.count, stored(tag), True) for tag in tags)


def read_tiff(source: str, file: BinaryIO) -> Raster:
    """Return the first full-size page of an open file. Thumbnails and masks are not pages."""
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        entries: list[Any] = [entry.keyframe for entry in tiff.pages]
        if not entries:
            raise EOFError("it has no pages")
        entries += [entry.keyframe for entry in entries[0].pages or ()]
        full_size = [entry for entry in entries if not entry.is_reduced]
        pages = [entry for entry in full_size if not entry.is_mask] or entries[:1]
        page = pages[0]
        georeference = _georeference(page)
        if page is entries[0] and _needs_libtiff(page):
            raster = read_bitmap(source, file)
        else:
            size = page.imagewidth, page.imagelength
            masks = (m for m in full_size if m.is_mask and (m.imagewidth, m.imagelength) == size)
            raster = _read_page(source, page, next(masks, None))
        if page.tags.valueof("Orientation", 1) == 1:
            raster.metadata.georeference = georeference
        elif georeference:
            raster.notes.append(
                f"{source} is turned upright, so its georeferencing does not fit the outputs and "
                "is left out of them. To keep it, remove the file's orientation tag."
            )
        return replace(raster, pages=len(pages) * page.imagedepth)


def write_tiff(path: Path, pixels: Array, metadata: Metadata, alpha: Array | None) -> None:
    """Write pixels in their own type. Hidden ones get the no-data value, or else an opacity."""
    no_data = metadata.no_data
    # If a centre falls on the no-data value, that value can no longer mark the hidden pixels.
    if alpha is not None and (no_data is None or (pixels[alpha > 0] == no_data).any()):
        pixels, no_data = np.dstack([pixels, alpha_in_type(alpha, pixels.dtype)]), None
    elif alpha is not None:
        pixels = np.where(alpha[..., None], pixels, np.array(no_data, pixels.dtype))
    bands, count = len(metadata.channels), pixels.shape[2]
    tags = list(metadata.georeference)
    if no_data is not None:
        tags.append((_NO_DATA_TAG, "s", 0, str(no_data), True))
    grey = PHOTOMETRIC.MINISWHITE if metadata.white_is_zero else PHOTOMETRIC.MINISBLACK
    model = PHOTOMETRIC.RGB if metadata.channels == RGB else grey
    extras = [EXTRASAMPLE.UNSPECIFIED] * (bands - _COLOR_VALUES[model])
    extras += [EXTRASAMPLE.UNASSALPHA] * (count - bands)
    tifffile.imwrite(
        path,
        pixels if count > 1 else pixels[..., 0],
        photometric=model,
        planarconfig=PLANARCONFIG.CONTIG if count > 1 else None,
        extrasamples=extras or None,
        compression=COMPRESSION.LZW,
        iccprofile=metadata.profile,
        extratags=tags,
        metadata=None,
        maxworkers=1,
    )
