"""The right-hand side of the window: the verdict and the tabs that explain it."""
