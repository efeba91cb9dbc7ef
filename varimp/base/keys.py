"""The keys that identify settings and results."""

import hashlib
import json


def digest(*values: object) -> str:
    """Sixteen hexadecimal digits that identify plain values."""
    text = json.dumps(values, sort_keys=True, separators=(",", ":"))
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
