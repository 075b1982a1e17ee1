"""The costsensitive kind and the stages that leave it."""
