"""Every setting is declared once, as a dataclass field. Its flag, TOML key and keyword all come from that."""
