"""The regression kind and the stages that leave it."""
