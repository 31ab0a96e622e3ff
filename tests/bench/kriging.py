"""A peer of speed_tuned.py, which runs this file under any Python with SMT:

    kriging.py FOLDER

fits FOLDER/rows.npz, and prints the seconds that took and the RMSE on its held-out rows.
"""

import sys
import time
from pathlib import Path

import numpy as np
from smt.surrogate_models import KRG

rows = np.load(Path(sys.argv[1]) / "rows.npz")
model = KRG(n_start=2, print_global=False)
model.set_training_values(rows["x"], rows["t"])
began = time.perf_counter()
model.train()
seconds = time.perf_counter() - began
errors = model.predict_values(rows["fresh_x"])[:, 0] - rows["fresh_t"]
print(seconds, np.sqrt(np.mean(errors ** 2)))
