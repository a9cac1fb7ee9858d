"""The figures. A module here is found by itself."""
