"""Commands and deployment files as programs, arguments and variables. Nothing here knows an engine."""
