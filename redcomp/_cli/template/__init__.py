"""The files that `redcomp plugin new` fills in."""
