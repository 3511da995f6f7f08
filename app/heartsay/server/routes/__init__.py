"""One router for each group of routes. `app.py` lists them."""
