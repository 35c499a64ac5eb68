"""Read what atc and aoe say: stages, errors, warnings and result files."""
