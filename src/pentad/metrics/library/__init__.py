"""The built-in metrics, by family. The registry imports every module here."""
