"""Learning one sample at a time. See docs/streams.md."""
