"""The parts of `test_truth.py`: objects to start from, edits drawn from the server's schemas, and the judge."""
