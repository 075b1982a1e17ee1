"""A label for each row of a sequence, and the stages that learn to give them in order."""
