"""The public holidays of a country or region."""

from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from typing import Any

from askew import wording
from askew.errors import AskewError

EPOCH = date(1970, 1, 1)
EXAMPLE = 'Give an ISO 3166 code, such as "AU" for a country or "AU-VIC" for a region.'


def code_of(calendar: object) -> str:
    """The code in its usual spelling.

    Raises:
        AskewError: If the holidays package does not know it.
    """
    import holidays

    country, _, region = (calendar if isinstance(calendar, str) else "").strip().replace("_", "-").partition("-")
    if (country := country.upper()) not in holidays.registry.EntityLoader.get_country_codes():
        raise AskewError(f"Unknown calendar {calendar!r}. {EXAMPLE}")
    known = holidays.country_holidays(country)
    regions = {name.upper(): name for name in known.subdivisions}
    regions |= {alias.upper(): name for alias, name in known.subdivisions_aliases.items()}
    if region and region.upper() not in regions:
        choices = f", or one of its regions: {wording.listed(known.subdivisions, 'or', 20)}" if regions else ""
        raise AskewError(
            f'Unknown calendar {calendar!r}: {country} has no region "{region}". Give "{country}"{choices}.'
        )
    return f"{country}-{regions[region.upper()]}" if region else country


@lru_cache(maxsize=512)
def holidays_in(code: str, year: int) -> Mapping[int, str]:
    """The name of each holiday, by its day since 1970."""
    import holidays

    country, _, region = code_of(code).partition("-")
    # A baseline keeps the names, so they must not follow the language of the machine.
    language: Any = holidays.country_holidays(country).default_language
    days = holidays.country_holidays(country, subdiv=region or None, years=year, language=language)
    return {(day - EPOCH).days: name for day, name in days.items()}
