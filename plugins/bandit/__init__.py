"""Learning a policy from logged decisions."""
