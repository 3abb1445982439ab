import pytest


@pytest.fixture(scope="module", autouse=True)
def user_cache(tmp_path_factory):
    """Keeps `tilewright.load` out of the real one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
