"""The asymmetric kind and the stages that leave it."""
