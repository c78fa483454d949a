import numpy as np
import pandas as pd

from askew.methods.registry import CLASSES, method_class

METHODS = [name for name in CLASSES if not method_class(name).reads_time]


def trips(rows, seed):
    rng = np.random.default_rng(seed)
    km, city = rng.lognormal(1.5, 0.5, rows), rng.choice(["Oslo", "Lisbon", "Vienna"], rows)
    minutes = km * 3 * rng.lognormal(0, 0.15, rows)
    fare = (3 + 1.5 * km + 0.3 * minutes) * np.where(city == "Oslo", 1.5, 1) * rng.lognormal(0, 0.05, rows)
    numbers = {"km": km.round(2), "minutes": minutes.round(1), "fare": fare.round(2)}
    return pd.DataFrame(
        {"trip_id": np.arange(rows), "city": city, "payment": rng.choice(["cash", "card"], rows), **numbers}
    )
