"""Rewrites that trade one cost for another, each made only where the device plan predicts a gain."""
