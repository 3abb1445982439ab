import pytest


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder / "tilewright"


@pytest.fixture
def picks(monkeypatch):
    """The kind of each first pick that is made."""
    from tilewright.api import session

    made, real = [], session._pick
    monkeypatch.setattr(session, "_pick", lambda *asked: made.append(asked[2]) or real(*asked))
    return made
