"""Event cameras: their encodings, messages and files, as windows of events."""
