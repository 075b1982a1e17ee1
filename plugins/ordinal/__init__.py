"""The ordinal kind and the stages that leave it."""
