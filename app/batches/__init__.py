"""Uploaded graphs, from their arrival to their ranked scores."""
