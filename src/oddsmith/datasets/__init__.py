"""Tables that are installed with the package."""

from pathlib import Path

WATERMELON = Path(__file__).with_name("watermelon.tsv")
"""Seventeen melons and whether each was good, from Zhou Zhihua, Machine Learning (2016)."""
