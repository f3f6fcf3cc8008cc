"""What the thruster paper prints, and plain signals drawn from its Table 2."""

import numpy as np

from keelwatch import Channel, Recording

# By condition, for Case 1 and Case 2: battery V, input V, current A, RPM, lowest and highest vibration in g.
TABLE_2 = {
    "healthy": ((28.10, 18.87, 16.46, 821, -0.1231, 0.1327), (28.76, 19.21, 17.03, 843, -0.1359, 0.1487)),
    "breakage-1cm": ((28.06, 18.58, 16.78, 811, -0.2103, 0.2062), (28.65, 19.11, 17.43, 829, -0.2041, 0.1995)),
    "breakage-2cm": ((28.42, 18.58, 16.11, 822, -0.3053, 0.3010), (28.55, 18.77, 16.58, 835, -0.2665, 0.2751)),
    "breakage-3cm": ((28.02, 18.53, 14.71, 842, -0.2290, 0.2685), (28.48, 18.74, 15.13, 850, -0.2463, 0.2774)),
    "thin-rope": ((28.65, 19.07, 19.36, 643, -0.1738, 0.1686), (28.33, 18.71, 22.66, 752, -0.2106, 0.2307)),
    "thick-rope": ((28.49, 18.50, 27.36, 706, -0.5724, 0.5654), (28.22, 18.13, 30.61, 658, -0.4944, 0.4510)),
    "net": ((28.43, 18.36, 28.23, 692, -0.2012, 0.1951), (28.09, 17.64, 41.11, 483, -0.3771, 0.3737)),
}
MEANS = ("battery_voltage", "input_voltage", "current", "rpm")

# Mean entropy in bits, for Case 1 and Case 2.
TABLE_3 = {
    "healthy": (0.9035, 0.8837),
    "breakage-1cm": (1.3355, 1.3263),
    "breakage-2cm": (1.4908, 1.5204),
    "breakage-3cm": (1.3861, 1.3542),
    "thin-rope": (1.5028, 1.2718),
    "thick-rope": (1.9488, 2.0758),
    "net": (1.9448, 1.6379),
}


def plain(condition, case, seed):
    """20 s of Table 2's means with 1% white noise, and white vibration over its range. No physics is in it."""
    *means, low, high = TABLE_2[condition][case - 1]
    rng, time = np.random.default_rng(seed), np.arange(20_000) / 1000
    signals = {name: mean * rng.normal(1, 0.01, len(time)) for name, mean in zip(MEANS, means, strict=True)}
    # The extremes of 20,000 normal samples lie about four deviations out.
    signals["vibration"] = rng.normal((low + high) / 2, (high - low) / 8, len(time))
    return Recording({name: Channel(time, values) for name, values in signals.items()})
