"""From typed columns to a matrix for each learner."""
