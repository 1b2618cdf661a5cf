"""Questions answered by asking an engine many times."""
