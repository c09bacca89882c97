"""A whole process that trains the pickled design and data for one epoch, and prints its loss."""

import pickle
import sys
from pathlib import Path

from benchmarks.pytorch import Trainer

print(Trainer(*pickle.loads(Path(sys.argv[1]).read_bytes())).fit(epochs=1, batch_size=32))
