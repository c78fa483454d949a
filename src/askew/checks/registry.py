"""The checks of the default method."""

from askew.checks.formulas.check import Formulas
from askew.checks.numbers.check import Numbers
from askew.checks.placeholders import Placeholders
from askew.checks.protocol import Check
from askew.checks.slips import Slips
from askew.checks.spelling import Spelling

CHECKS: list[type[Check]] = [
    Spelling,
    Placeholders,
    Formulas,
    Slips,
    Numbers,
]
"""In the order in which they run: labels are corrected before they serve as context, and the statistics come last."""
