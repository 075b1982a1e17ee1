"""The multilabel kind and the stages that leave it."""
