"""Collections and custom metrics: keep, edit and check them."""
