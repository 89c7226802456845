# SPDX-License-Identifier: GPL-2.0
"""The first half of scsi/differential.sh, which runs while stock is loaded."""

import os
import pickle

from bench import Bench, case
from differential_probes import run_probes


@case("stock answers every command")
def record(bench: Bench) -> None:
    with open(os.environ["SRPT_RECORD"], "wb") as file:
        pickle.dump(run_probes(bench), file)
