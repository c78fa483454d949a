"""Matplotlib figures. None needs pyplot or a display."""
