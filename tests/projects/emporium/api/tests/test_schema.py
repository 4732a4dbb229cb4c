from pathlib import Path


def test_schema():
    assert "type Query" in (Path(__file__).parents[2] / "graphql" / "schema.graphql").read_text()
