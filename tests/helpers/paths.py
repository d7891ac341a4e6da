"""Locations in the repository."""

from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
FIXTURES = CHECKOUT / "tests/fixtures"
STORED_RUNS = FIXTURES / "runs"
DEMO_RUN = STORED_RUNS / "demo"
