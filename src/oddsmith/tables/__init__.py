"""From whatever the user has to clean numbers and level codes.

table = open_table(data, options)
roles = {table.find("died"): Role.TARGET, table.find("age"): Role.PREDICTOR}
batch = table.read(roles)
schema = learn(partial(survey, batch), roles)
frame = decode(batch, schema.columns.values())

Polars is loaded only by the names that need it.
"""

from oddsmith.tables.columns import UNSEEN, Column, Factor, Label, Number
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.spelling import find_name
from oddsmith.tables.terminal import printable
from oddsmith.tables.values import decode_value
lazy from oddsmith.tables.decoding import decode, decode_ids
lazy from oddsmith.tables.learning import Schema, learn
lazy from oddsmith.tables.opening import Data, is_dask_frame, open_table
lazy from oddsmith.tables.surveys import Role, Roles, Survey, survey
lazy from oddsmith.tables.table import Batch, Table
lazy from oddsmith.tables.writing import write_table

__all__ = [
    "UNSEEN",
    "Batch",
    "Column",
    "Data",
    "Factor",
    "Label",
    "Number",
    "ReadOptions",
    "Role",
    "Roles",
    "Schema",
    "Survey",
    "Table",
    "decode",
    "decode_ids",
    "decode_value",
    "find_name",
    "is_dask_frame",
    "learn",
    "open_table",
    "printable",
    "survey",
    "write_table",
]
