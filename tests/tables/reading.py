"""Shared steps of the tables tests."""

import operator
from functools import partial, reduce

from oddsmith.tables import UNSEEN, Factor, ReadOptions, Role, decode, learn, open_table, survey


def load(data, roles=None, **options):
    """The table, its schema, and its decoded values with levels by name."""
    table = open_table(data, ReadOptions(**options))
    roles = dict.fromkeys(table.names, Role.PREDICTOR) | (roles or {})
    batch = table.read(roles)
    schema = learn(partial(survey, batch), roles)
    return table, schema, named(decode(batch, schema.columns.values()), schema)


def read(data, roles=None, **options):
    return load(data, roles, **options)[2]


def learn_in_batches(table, roles, size):
    def scan(roles):
        return reduce(operator.add, (survey(batch, roles) for batch in table.batches(roles, size)))

    return learn(scan, roles)


def read_as(data, schema, **options):
    """New rows, decoded with the columns that were learnt elsewhere."""
    batch = open_table(data, ReadOptions(**options)).read(schema.columns)
    return named(decode(batch, schema.columns.values()), schema)


def named(frame, schema):
    values = frame.to_dict(as_series=False)
    for name, column in schema.columns.items():
        if isinstance(column, Factor):
            values[name] = [code if code in (None, UNSEEN) else column.levels[code] for code in values[name]]
    return values
