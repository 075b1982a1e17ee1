"""The multiclass kind and the stages that leave it."""
