"""Ranking: putting the rows of a group in order of relevance."""
