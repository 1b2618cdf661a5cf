"""Launch commands, both ways: printed from a scenario, and read into one."""
