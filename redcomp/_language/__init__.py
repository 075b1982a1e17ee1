"""From text to syntax tree, and values from and to text."""
