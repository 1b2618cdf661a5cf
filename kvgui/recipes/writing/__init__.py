"""A launch, written out in the forms that people keep. It knows no engine."""
