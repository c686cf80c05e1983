"""`capstan ui` in Chromium, with one browser and one control plane for all these tests."""
