"""The core alone over 1 km, given true masks: python benchmarks/core.py"""

import numpy as np

from edgeclean.sim.route import Route, scatter
from edgeclean.sim.trial import Trial
from edgeclean.sim.truck import PAPER_LENS, WIDE_LENS, example_profile

for name, lens, speed_mps, curvature in (
    ("straight", PAPER_LENS, 4, lambda _: 0.0),
    ("25 m bends, wide lens", WIDE_LENS, 3, lambda s: np.sin(s / 13) / 25),
):
    for spacing_m in (40, 15):
        route = Route(1000 / speed_mps + 2, lambda t, top=speed_mps: np.minimum(t, top), curvature)
        score = Trial(example_profile(), lens, route, scatter(route, 7, spacing_m)).run()
        print(f"{name}, a clump every {spacing_m} m: {score.headline} ({score.energy_saved:.3f} of an ideal ", end="")
        print(f"{score.ideal_saved:.3f}); unseen ground swept {score.unseen_swept:.3f}")
