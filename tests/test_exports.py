import rtflms


def test_the_manuals_change_of_settings_needs_no_other_import():
    identifier = rtflms.Identifier(8000, algorithm="nlms", taps=16)
    identifier.configure(rtflms.FilterSettings(algorithm="nlms", taps=32))
    assert len(identifier.results()[0].impulse_response) == 32
