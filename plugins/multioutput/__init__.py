"""The multioutput kind and the stages that leave it."""
