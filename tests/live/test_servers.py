import pytest
import servers


@pytest.mark.parametrize("server", [servers.jack, servers.pulse])
@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)])
def test_a_missing_sound_server_fails_in_ci_and_skips_elsewhere(
    monkeypatch, tmp_path, server, ci, outcome
):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", ci)
    either = (pytest.fail.Exception, pytest.skip.Exception)
    with pytest.raises(either, match="not installed") as raised, server():
        pass
    assert raised.type is outcome.Exception
