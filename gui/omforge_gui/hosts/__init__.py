"""Where models are built: the choice of a host, its set-up and check, and the queue."""
