"""The container engine that CONTAINER_ENGINE names."""

import os
import subprocess
from pathlib import Path

ENGINE = os.environ.get("CONTAINER_ENGINE", "docker")
CHECKOUT = Path(__file__).parents[2]
STRANGER = "--user=4321:4321"  # has no account in the image
OFFLINE = "--network=none"


def engine(*arguments, status=0):
    """Everything that the command printed. `status=None` accepts any failure."""
    done = subprocess.run(
        [ENGINE, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode != 0 if status is None else done.returncode == status, done.stdout
    return done.stdout


def build_image(context, tag, status=0, **arguments):
    # Docker keeps its layers by network mode, so all builds use the one that reaches loopback.
    options = [f"--build-arg={name}={value}" for name, value in arguments.items()]
    options += ["--network=host", "--force-rm", f"--tag={tag}"]
    return engine("build", *options, context, status=status)


def run(*arguments, status=0):
    return engine("run", "--rm", "--pull=never", *arguments, status=status)


def own_user():
    return f"--user={os.getuid()}:{os.getgid()}"
