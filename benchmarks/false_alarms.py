"""The false-alarm promise and the smallest faults found, on simulated boats.

python benchmarks/false_alarms.py [--missions 200] [--draws 5]
"""

import numpy as np
from common import parser, print_table

import keelwatch
from keelwatch.simulate import boat

HOURS = 300 / 3600
FAULTS = [("thrust-loss", 0.1), ("entanglement", 0.1), ("fouling", 0.4), ("fouling", 0.8), ("speed-bias", 0.4)]


def main():
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--missions", type=int, default=200)
    arguments.add_argument("--draws", type=int, default=5)
    chosen = arguments.parse_args()
    unseen = [boat(seed=10_000 + seed) for seed in range(chosen.missions)]
    faulty = [[boat(seed=20_000 + seed, fault=name, severity=size) for seed in range(10)] for name, size in FAULTS]
    per_mission, per_hour, found = [], [], []
    for count in (5, 10, 30):
        draws = [[boat(seed=100 * draw + seed) for seed in range(count)] for draw in range(chosen.draws)]
        models = [keelwatch.fit(draw) for draw in draws]
        shares = [np.mean([model.check(log).verdict != "healthy" for log in unseen]) for model in models]
        promised = models[0].summary.calibration.promised
        per_mission.append([count, *(f"{x:.1%}" for x in (promised, np.mean(shares), max(shares)))])
        hits = [np.mean([model.check(log).verdict == "fault" for model in models for log in logs]) for logs in faulty]
        found.append([count, *(f"{share:.0%}" for share in hits)])
        models = [keelwatch.fit(draw, false_alarms_per_hour=1) for draw in draws]
        rates = [np.mean([len(model.check(log).events) for log in unseen]) / HOURS for model in models]
        promised = models[0].summary.calibration.promised
        per_hour.append([count, *(f"{x:.2f}" for x in (promised, np.mean(rates), max(rates)))])
    headers = ["Training missions", "Promised", "Measured", "Worst draw"]
    print_table("Healthy missions that alarm (simulated)", headers, per_mission)
    print_table("False alarms an hour, asked for 1 (simulated)", headers, per_hour)
    print_table("Faults found (simulated)", ["Training missions", *(f"{n} {s}" for n, s in FAULTS)], found)


if __name__ == "__main__":
    main()
