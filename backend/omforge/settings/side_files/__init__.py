"""The files that atc reads beside the model: read leniently, checked, and written as atc needs them."""
