"""The basis families from their definitions, on arrays of floats or of mpmath's numbers.

A model is a dict as in a config, with one size.
"""

import itertools

import numpy as np


def elementwise(name, values):
    """NumPy's function of that name, or mpmath's for its numbers."""
    if np.asarray(values).dtype == object:
        return np.frompyfunc(lambda value: getattr(value.context, name)(value), 1, 1)(values)
    return getattr(np, name)(values)


def family(name, sizes, **options):
    """An entry of a config's `models`."""
    key = "degree" if name in ("polynomial", "legendre") else "count"
    return {"family": name, key: np.ravel(sizes).tolist(), **options}


def expand(entries):
    """The models of a config's `models` list, in order."""
    for entry in entries:
        size = "degree" if "degree" in entry else "count"
        for value, width in itertools.product(np.ravel(entry[size]),
                                              np.ravel(entry.get("width", 1))):
            yield {**entry, size: int(value), "width": float(width)}


def legendre_table(v, degree):
    table = [v * 0 + 1, v]
    for k in range(1, degree):
        table.append(((2 * k + 1) * v * table[k] - k * table[k - 1]) / (k + 1))
    return [p * elementwise("sqrt", table[0][:1] * (2 * k + 1)) for k, p in enumerate(table)]


def polynomial_columns(table, degree):
    """Products of table[power][:, input], by total degree and then as x1^2, x1 x2, x2^2."""
    inputs = range(table[0].shape[1])
    return [np.prod([table[term.count(d)][:, d] for d in inputs], axis=0)
            for total in range(1, degree + 1)
            for term in itertools.combinations_with_replacement(inputs, total)]


def local_columns(model, u):
    count = model["count"]
    z = (u[:, :, None] * (count - 1) - np.arange(count)) / model.get("width", 1)
    values = (elementwise("exp", -z * z / 2) if model["family"] == "gaussian"
              else 1 / (1 + elementwise("exp", -z)))
    by_input = values.transpose(1, 2, 0)
    if model.get("layout") == "tensor":
        return [np.prod(factors, axis=0) for factors in itertools.product(*by_input)]
    return [column for columns in by_input for column in columns]


def basis(model, x, training=None, interval=None):
    """Phi at the rows of x, with inputs mapped as on the training rows or the sampling interval."""
    training = x if training is None else training
    low, high = interval or (training.min(axis=0), training.max(axis=0))
    family, raw = model["family"], model.get("raw")
    u = x if raw else (x - low) / (high - low)
    if family == "linear":
        mean = training.sum(axis=0) / len(training)
        sd = elementwise("sqrt", ((training - mean) ** 2).sum(axis=0) / len(training))
        return (x if raw else (x - mean) / sd)[:, :model["count"]]
    if family in ("gaussian", "sigmoid"):
        columns = local_columns(model, u)
    else:
        v, degree = x if raw else 2 * u - 1, model["degree"]
        table = (legendre_table(v, degree) if family == "legendre"
                 else [v ** k for k in range(degree + 1)])
        columns = polynomial_columns(table, degree)
    return np.column_stack(columns) if columns else x[:, :0]


def with_constant(phi):
    return np.column_stack([np.ones(len(phi), int), phi])
