"""A reducer written from spec/ and schemas/ alone. Start at `loop.Reducer`."""
