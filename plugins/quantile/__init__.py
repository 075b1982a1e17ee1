"""The quantile kind and the stages that leave it."""
