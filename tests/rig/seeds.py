"""The seeds of a property test."""

import os

FIRST = int(os.environ.get("CAPSTAN_SEED", "0"))


def seeds(variable: str, count: int) -> range:
    """As many as the environment `variable` says, or else `count`. CAPSTAN_SEED is the first."""
    return range(FIRST, FIRST + int(os.environ.get(variable, count)))
