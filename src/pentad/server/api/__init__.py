"""The REST API. Wire shapes stop here: below this package there are only pentad's own types."""
