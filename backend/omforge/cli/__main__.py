from omforge.cli.app import run

run()
