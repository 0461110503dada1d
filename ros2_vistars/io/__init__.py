"""Recordings, messages and files, to and from records."""
