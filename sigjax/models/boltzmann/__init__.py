"""The RBM and the DBN as Flax modules, and their training through Optax."""
