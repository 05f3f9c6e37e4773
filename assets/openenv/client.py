"""OpenEnv looks for an environment's client in this file. The client itself is the package `chipforge`."""

from .chipforge import ChipforgeAction, ChipforgeEnv, ChipforgeObservation

__all__ = ["ChipforgeAction", "ChipforgeEnv", "ChipforgeObservation"]
