"""Learning a source and counter from recorded counts, and testing new series against them."""
