class SizedContract:
    """Tests that classes in another file inherit."""

    def test_is_not_empty(self):
        assert len(self.subject) > 0
