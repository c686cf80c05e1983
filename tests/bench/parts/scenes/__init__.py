"""The features that are timed, by what they need of a cluster. Each module's `features` gives its own."""
