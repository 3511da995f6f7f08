"""The page at /docs: its template, its style, and what it shows beyond the OpenAPI description."""
