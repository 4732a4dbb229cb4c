"""What tctx injects into pytest: it selects tests, streams their results and observes what they depend on.

It runs on the project's own interpreter, Python 3.9 or later, and imports only the standard library and pytest.
Tests patch almost anything, so the functions that it calls while they run are bound when it is imported.

PYTEST_DONT_REWRITE
"""
