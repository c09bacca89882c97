"""Learning from a stream: scored row by row, or in the background. See docs/streams.md."""
