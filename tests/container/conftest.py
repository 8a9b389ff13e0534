import os

import pytest

from tests.container.engine import CHECKOUT, engine


@pytest.fixture(scope="session")
def image():
    """The image without weights: CONTAINER_IMAGE, or else a build of the checkout."""
    if name := os.environ.get("CONTAINER_IMAGE"):
        return name
    engine("build", "--build-arg=WEIGHTS=none", "--tag=reproduce:test", CHECKOUT)
    return "reproduce:test"
