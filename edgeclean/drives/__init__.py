"""Drive folders: reading, replaying and recording them."""
