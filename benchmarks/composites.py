"""Write water composites that no training seed draws, to choose and compare detectors on.

python benchmarks/composites.py DATA OUT
"""

import sys
from pathlib import Path

import numpy as np

from edgeclean.files import write_whole
from edgeclean.pictures import write_picture
from edgeclean.train.scenes.stock import from_collection
from edgeclean.train.water.afloat import afloat

stock, out = from_collection(Path(sys.argv[1]) / "road"), Path(sys.argv[2])
for number in range(80):
    picture, boxes = afloat(np.random.default_rng([10**9, number]), stock, (544, 960))
    boxes = boxes.clip(0, (960, 544, 960, 544)) / (960, 544, 960, 544)
    rows = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
    write_picture(out / f"images/{number}.png", picture)
    write_whole(out / f"labels/{number}.txt", "".join("0 {} {} {} {}\n".format(*row) for row in rows))
