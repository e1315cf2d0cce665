"""Why a pattern didn't fire on an op."""
