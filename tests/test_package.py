import mislogit as ml


def test_every_public_name_resolves():
    assert set(ml.__all__) <= set(dir(ml))
    for name in ml.__all__:
        assert getattr(ml, name).__name__.endswith(name)
    assert not hasattr(ml, "no_such_name")
