"""The web pages. Each module with a `router` is listed in server/app.py."""
