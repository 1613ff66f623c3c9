"""Who may do what: API keys, roles and the guard on every route."""
