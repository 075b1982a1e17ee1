"""Speed and memory of redcomp beside other libraries. Run `python -m benchmarks` in a checkout."""
