"""Simulated data whose truth is known, and experiments on it."""

lazy from oddsmith.lab.catalogue import STUDIES, study
lazy from oddsmith.lab.results import Study
lazy from oddsmith.lab.simulator import Population, Simulation, simulate

__all__ = ["STUDIES", "Population", "Simulation", "Study", "simulate", "study"]
