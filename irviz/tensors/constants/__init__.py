"""Constants: finding them, reading their first elements, and decoding them with numpy."""
