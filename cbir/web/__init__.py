"""The viewer and the JSON API. Only `server` can be imported without the `serve` extra."""
