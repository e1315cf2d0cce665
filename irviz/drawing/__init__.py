"""One display list and theme, for the screen and every export alike."""
