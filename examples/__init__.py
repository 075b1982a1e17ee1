"""Runnable examples; `redcomp example` lists them."""
