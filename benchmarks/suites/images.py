"""Pictures, from file to recoloured file."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

from benchmarks.jobs import ours, race, script

_PEER = """
import json, numpy
from PIL import Image
from sklearn.cluster import KMeans
pixels = numpy.asarray(Image.open({source!r}))
rows = pixels.reshape(pixels.shape[0] * pixels.shape[1], -1)
model = KMeans({k}, n_init=1, random_state=0).fit(rows)
painted = model.cluster_centers_.round().astype(pixels.dtype)[model.labels_]
Image.fromarray(painted.reshape(pixels.shape)).save({out!r})
print(json.dumps({{"cost": model.inertia_}}))
"""


def photograph(path: Path, height: int = 3000) -> None:
    """Enlarge china.jpg to a width of 4,000, with a sensor's noise so that its colours are many."""
    large = Image.fromarray(load_sample_image("china.jpg")).resize((4000, height))
    noisy = np.random.default_rng(0).integers(-10, 11, (height, 4000, 3), np.int16)
    noisy += np.asarray(large)
    Image.fromarray(noisy.clip(0, 255, out=noisy).astype(np.uint8)).save(path, quality=95)


def run(data: Path) -> str:
    """Time whole processes, in turn."""
    cases = {
        "12-megapixel JPEG to PNG": ("photo.jpg", 8, "out.png"),
        "0.3-megapixel PNG": ("flower.png", 64, "out.png"),
        "4-megapixel 16-bit grey TIFF": ("scan.tif", 4, "out.tif"),
    }
    with tempfile.TemporaryDirectory() as name:
        folder, flower = Path(name), Image.fromarray(load_sample_image("flower.jpg"))
        photograph(folder / "photo.jpg")
        flower.save(folder / "flower.png")
        grey = np.asarray(flower.convert("F").resize((2000, 2000))).clip(0, 255)
        Image.fromarray((grey * 256).astype(np.uint16)).save(folder / "scan.tif")
        jobs = [
            (
                f"{job}, k = {k}",
                ours(f"fit {source} -k {k} --out {out}"),
                script(_PEER.format(source=source, k=k, out=out)),
            )
            for job, (source, k, out) in cases.items()
        ]
        return race(folder, jobs)
