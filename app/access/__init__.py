"""Who may do what: people, API keys, roles and the guard on every route."""
