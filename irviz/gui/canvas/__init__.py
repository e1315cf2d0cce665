"""The two views of the graph. Each is one widget, which draws only what is in view."""
