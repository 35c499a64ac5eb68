"""The graph view: a scene, painted and explored."""
