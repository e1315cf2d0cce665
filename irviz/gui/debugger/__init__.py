"""The debugger's answers in the window. `debugger` adds them to a tab, and `actions` is their menu."""
