"""The declaration of every option, a group of the form to a file."""
