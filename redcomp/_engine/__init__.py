"""Runs a plan: problems go down to the leaves, and answers come back up."""
