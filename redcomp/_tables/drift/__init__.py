"""Later rows against the summary of the training rows."""
