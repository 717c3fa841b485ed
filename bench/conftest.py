def pytest_ignore_collect(collection_path):
    """Doctest collection would otherwise import the scripts, and with them the peers."""
    return not collection_path.name.startswith("test_") or None
