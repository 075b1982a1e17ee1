"""The hierarchical kind and the stages that leave it."""
