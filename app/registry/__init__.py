"""The stored bundles, and which of them is live."""
