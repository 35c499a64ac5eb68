"""The rewrite engine and the rules that prepare a model for atc."""
