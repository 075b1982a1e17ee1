"""From a syntax tree to a complete, checked plan."""
