"""Small random worlds, and an oracle for what may vanish from them."""
