"""What `opusgen list`, `select` and `show` say about matrix instructions."""
