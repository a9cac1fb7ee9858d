"""The routes of the pages. Each module has a `router`, and is listed in server/app.py."""
