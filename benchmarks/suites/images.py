"""A 12-megapixel photograph, from file to recoloured file."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

from benchmarks.suites.files import race

_PEER = """
import json, sys, numpy
from PIL import Image
from sklearn.cluster import KMeans
pixels = numpy.asarray(Image.open(sys.argv[1]))
model = KMeans(8, n_init=1, random_state=0).fit(pixels.reshape(-1, 3))
painted = model.cluster_centers_.round().astype("uint8")[model.labels_]
Image.fromarray(painted.reshape(pixels.shape)).save(sys.argv[2])
print(json.dumps({"cost": model.inertia_}))
"""


def photograph(path: Path) -> None:
    """Enlarge china.jpg to 4,000 by 3,000, with a sensor's noise so that its colours are many."""
    large = Image.fromarray(load_sample_image("china.jpg")).resize((4000, 3000))
    noise = np.random.default_rng(0).integers(-10, 11, (3000, 4000, 3), np.int16)
    Image.fromarray((np.asarray(large) + noise).clip(0, 255).astype(np.uint8)).save(
        path, quality=95
    )


def run(data: Path) -> str:
    """Time whole processes, in turn."""
    with tempfile.TemporaryDirectory() as name:
        source, out = Path(name, "photo.jpg"), Path(name, "out.png")
        photograph(source)
        peer = "Pillow, one `KMeans` start"
        return race([source, "-k", 8, "--out", out], [_PEER, source, out], peer)
