"""From a user's file or frame to features: Table -> typed Columns -> a matrix for each learner."""
