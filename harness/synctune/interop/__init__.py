"""Other tools' formats, one a file."""
