"""The pure step builder: events in, a trace out, whichever recorder wrote them."""
