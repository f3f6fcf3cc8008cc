"""gan-lenet's CPU time to fit on the simulated 11.6-hour dive, and to check another.

python benchmarks/gan_lenet_speed.py

To time another release, put its source on PYTHONPATH.
"""

import time
import timeit

import torch._dynamo  # noqa: F401  PyTorch's optimizers would import it during the timed fit.
from common import parser, print_table
from gan_lenet_tasks import dive

import keelwatch


def main():
    parser(__doc__, data=False).parse_args()
    task = dive(None, seed=0)
    began = time.process_time()
    model = keelwatch.fit(task.healthy, faults={"fault": task.faulty}, method="gan-lenet", device="cpu")
    fit, log = time.process_time() - began, keelwatch.read(task.tests[0][0])
    check = min(timeit.repeat(lambda: model.check(log), timer=time.process_time, number=1, repeat=3))
    print_table("CPU seconds", ["fit", "check"], [[f"{fit:.1f}", f"{check:.2f}"]])


if __name__ == "__main__":
    main()
