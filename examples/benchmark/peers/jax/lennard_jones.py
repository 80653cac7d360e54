import jax.numpy as jnp


def objective(i):
    pos = i.x.reshape(-1, 3).T
    itself = jnp.eye(pos.shape[1], dtype=bool)
    r2 = sum((axis[:, None] - axis[None, :]) ** 2 for axis in pos)
    s6 = jnp.where(itself, 0, i.p[1] ** 2 / jnp.where(itself, 1, r2)) ** 3
    return 2 * i.p[0] * jnp.sum(s6 * s6 - s6)  # every pair is there twice
