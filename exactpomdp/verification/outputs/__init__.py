"""One class for each kind of output. `base.Output` says what a kind must declare."""
