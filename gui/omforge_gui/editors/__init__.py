"""Dialogs that edit the files which atc reads beside the model."""
