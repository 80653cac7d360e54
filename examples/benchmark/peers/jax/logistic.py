import jax.numpy as jnp


def data(x, p):
    rows = p.size // (x.size + 1)
    return {"features": p[:-rows].reshape(rows, -1), "labels": p[-rows:]}


def objective(i):
    z = i.features @ i.x
    return jnp.sum(jnp.log1p(jnp.exp(z)) - i.labels * z)
