"""People's labels, the calibration that rests on them, and causes of failure."""
