"""The binary kind and the stages that leave it."""
