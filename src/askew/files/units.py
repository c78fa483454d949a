"""The units and currencies that are written beside numbers, and which of them convert into each other."""

import re

from askew.files.spellings import CURRENCY

# Each family gives its units in the smallest, so that most conversions are exact. Synonyms are split by spaces.
_FAMILIES: dict[str, dict[str, float]] = {
    "mass": {
        "\xb5g ug mcg": 1,
        "mg": 1e3,
        "g gr gm gram": 1e6,
        "kg kilo kilogram": 1e9,
        "t tonne": 1e12,
        "oz ounce": 28_349_523.125,
        "lb": 453_592_370,
    },
    "length": {
        "nm": 1,
        "\xb5m um": 1e3,
        "mm": 1e6,
        "cm": 1e7,
        "m metre meter": 1e9,
        "km": 1e12,
        "in inch inches": 25.4e6,
        "ft foot feet": 304.8e6,
        "yd yard": 914.4e6,
        "mi mile": 1_609.344e9,
    },
    "volume": {"\xb5l ul": 1, "ml cc": 1e3, "cl": 1e4, "dl": 1e5, "l L litre liter ltr": 1e6},
    "time": {
        "ns": 1,
        "\xb5s us": 1e3,
        "ms": 1e6,
        "s sec second": 1e9,
        "min minute": 60e9,
        "h hr hour": 3_600e9,
        "d day": 86_400e9,
        "wk week": 604_800e9,
    },
    "calendar": {"mo month": 1, "y yr year": 12},
    "energy": {"wh": 1, "kwh": 1e3, "MWh": 1e6, "gwh": 1e9},
    "power": {"mW": 1, "W": 1e3, "kw": 1e6, "MW": 1e9},
    "voltage": {"mV": 1, "V": 1e3, "kv": 1e6},
    "pressure": {"pa": 1, "hpa mbar": 100, "kpa": 1e3, "bar": 1e5, "MPa": 1e6},
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "speed": {"km/h kmh kph": 1, "m/s": 3.6, "mph": 1.609344},
    "concentration": {"ng/l": 1, "\xb5g/l ug/l ng/ml": 1e3, "mg/l": 1e6, "mg/dl": 1e7, "g/l": 1e9, "g/dl": 1e10},
    "share": {"ppb": 1, "ppm": 1e3, "\u2030": 1e6, "%": 1e7},
    "Celsius": {"\xb0c": 1},
    "Fahrenheit": {"\xb0f": 1},
    "pieces": {"pc piece": 1},
    "dollars": {"$ us$ usd": 1},
    "euros": {"\u20ac eur": 1},
    "pounds": {"\xa3 gbp": 1},
    "rupees": {"\u20b9 inr Rs Rs.": 1},
}
_KNOWN = {
    unit: (family, size)
    for family, sizes in _FAMILIES.items()
    for synonyms, size in sizes.items()
    for unit in synonyms.split()
}
_IS_CURRENCY = re.compile(CURRENCY)


def _entry(unit: str) -> tuple[str, float]:
    """A unit's family and its size there. One that is not known is a family of its own."""
    # A lone letter keeps its case and has no plural: M is no metre, and "ms" is not several.
    folded = unit.lower() if len(unit) > 1 else unit
    singular = folded.removesuffix("s") if len(folded) > 2 else folded
    return _KNOWN.get(unit) or _KNOWN.get(folded) or _KNOWN.get(singular) or (singular, 1)


def family(unit: str) -> str:
    return _entry(unit)[0]


def is_currency(unit: str) -> bool:
    return bool(_IS_CURRENCY.fullmatch(unit))


def is_known(unit: str) -> bool:
    return family(unit) in _FAMILIES or is_currency(unit)


def ratio(unit: str, to: str) -> float | None:
    """How many of `to` make one `unit`. None if the two do not convert."""
    (own, size), (other, other_size) = _entry(unit), _entry(to)
    return size / other_size if own == other else None


def in_name(name: str) -> str:
    """The unit that ends a column's name, as in "weight_kg" or "Weight (kg)"; else ""."""
    found = re.search(r"[ _(\[]([^ _(\[\])]+)[)\]]?$", name)
    # In "time_in" and "sales_us" the last word is just a word.
    return found[1] if found and is_known(found[1]) and found[1].lower() not in ("in", "us") else ""
