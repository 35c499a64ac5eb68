"""Read what atc builds: .om files and their JSON dumps."""
