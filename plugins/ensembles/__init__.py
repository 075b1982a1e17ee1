"""Self-reductions: stages that hand down the kind that they take."""
