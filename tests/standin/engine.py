"""A stand-in for docker and podman, for tests only. A "container" is this machine with another environment.

Its state is the folder STANDIN_ENGINE: an image is a folder in images/, and serves as the container's home.
"""

import json
import os
import sys
from pathlib import Path


def refuse(message):
    sys.exit(f"Error response from daemon: {message}")


def run(state, words):
    flags = []
    while words[0].startswith("-"):
        flags.append(words.pop(0).partition("=")[::2])
    given, image = dict(flags), state / "images" / words[0].replace("/", "_")
    if not image.is_dir():
        refuse(f"pull access denied for {words[0]}")
    container = state / f"{given['--name']}.json"
    volume, _, mount = next(value for flag, value in flags if flag == "--volume").partition(":")
    variables = (value.replace(mount, str(state / volume)) for flag, value in flags if flag == "--env")
    environment = {"HOME": str(image), "PATH": os.defpath, **dict(text.split("=", 1) for text in variables)}
    if container.exists():
        refuse("Conflict. The container name is already in use")
    container.write_text(json.dumps(environment), encoding="utf-8")
    print("0123456789ab")


def main():
    state, words = Path(os.environ["STANDIN_ENGINE"]), sys.argv[1:]
    with (state / "calls").open("a", encoding="utf-8") as calls:
        print(json.dumps(words), file=calls)
    match words:
        case ["container", "inspect", "--format={{.State.Running}}", name]:
            print("true") if (state / f"{name}.json").is_file() else refuse(f"No such container: {name}")
        case ["run", *rest]:
            run(state, rest)
        case ["exec", "-i", name, *command]:
            os.execvpe(command[0], command, json.loads((state / f"{name}.json").read_bytes()))
        case _:
            refuse(f"unknown command {words}")


if __name__ == "__main__":
    main()
