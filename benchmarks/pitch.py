"""How far from its true place each frame puts litter, with and without following pitch.

python benchmarks/pitch.py DRIVE

DRIVE/truth holds track.csv (time_s,x_m,y_m,heading_rad) and litter.csv (x_m,y_m,kind). A blob that the network
marks is paired with a piece if it is the only one in that piece's line, and no other piece shares the line.
"""

import sys
from pathlib import Path

import can
import cv2
import numpy as np

from edgeclean.core.buffer import Sighting
from edgeclean.drives.folder import Drive
from edgeclean.drives.replay import events
from edgeclean.inference.backends import open_backend
from edgeclean.pilot import Pilot
from edgeclean.vision.calibration import Calibration, project
from edgeclean.vision.perception import Perception

drive = Drive(Path(sys.argv[1]))
track = np.loadtxt(drive.folder / "truth/track.csv", delimiter=",", skiprows=1)
litter_m = np.loadtxt(drive.folder / "truth/litter.csv", delimiter=",", skiprows=1, usecols=(0, 1)) @ (1, 1j)
perception = Perception(open_backend(drive.profile.network), Calibration.load(drive.profile.calibration), drive.profile)
pilot, picture, errors_m = Pilot(drive.profile), perception.eyes.blank(), []
for time_s, event in events(drive):
    if isinstance(event, can.Message):
        pilot.hear(event, time_s)
        continue
    result = perception.perceive(
        event.time_s, perception.eyes.prepare(event, picture), pilot.core.motion_before(event.time_s)
    )
    if not isinstance(result, Sighting):
        continue
    x_m, y_m, heading_rad = (np.interp(event.time_s, track[:, 0], column) for column in track.T[1:])
    true_m = (litter_m - complex(x_m, y_m)) * np.exp(-1j * heading_rad)
    _, _, sizes, middles = cv2.connectedComponentsWithStats((perception.output[0, 0] > 0).view(np.uint8))
    cells = (middles[1:][sizes[1:, 4] >= 10] - 3.5) / 8
    placed_m = np.array([project(matrix, cells) @ (1, 1j) for matrix in (result.to_ground, perception.eyes.to_ground)])
    for piece_m in true_m:
        blobs, pieces = (
            (abs(gap.real) < 1) & (abs(gap.imag) < 0.15) for gap in (placed_m[1] - piece_m, true_m - piece_m)
        )
        if blobs.sum() == pieces.sum() == 1:
            errors_m.append(abs(placed_m[:, blobs.argmax()] - piece_m))
for name, errors in zip(("on", "off"), np.transpose(errors_m)):
    print(
        "correction {}: median {:.1f} cm, 95th percentile {:.1f} cm".format(
            name, *100 * np.percentile(errors, (50, 95))
        )
    )
print(len(errors_m), "sightings")
