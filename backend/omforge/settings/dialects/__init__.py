"""Settings as files and commands: our project file, MindSpore Lite configs and atc commands."""
