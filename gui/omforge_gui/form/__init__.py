"""The settings form, made from the declaration of the options."""
