"""The parts of a tab. Each is given a session, shows it, and changes it."""
