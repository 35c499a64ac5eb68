"""Reach a build host. Every kind runs the same bash script, and differs only in how bash is started."""
