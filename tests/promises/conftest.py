import pytest

from tests.promises.tour import take_tour


@pytest.fixture(scope="session")
def tour(tmp_path_factory):
    return take_tour(tmp_path_factory.mktemp("tour"))
