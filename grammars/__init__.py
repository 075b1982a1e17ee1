"""The Lark grammar of the pipeline language."""
