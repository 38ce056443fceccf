"""Engines add a function up over blocks of rows, wherever those lie."""

from oddsmith.engines.base import Engine, Sums, add_up
from oddsmith.engines.memory import InMemory

__all__ = ["Engine", "InMemory", "Sums", "add_up"]
